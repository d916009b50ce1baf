"""Sets made from speakers who never read the script."""

from dataclasses import replace
from pathlib import Path

import pytest
from made_up_banks import readers, takes, utterances, write_bank

import eartest
from eartest.audio.effects import LowPass
from eartest.bank.wording import words_of
from eartest.datasets.audit.defects import check_records
from eartest.datasets.describe import describe
from eartest.datasets.recipes import evidence_of
from eartest.tasks.registry import all_templates

TEMPLATES = all_templates()
CRSI = {"crsi_0", "crsi_1", "crsi_2", "crsi_3"}
WITHOUT_SHARED_WORDS = CRSI | {"atd_0", "atd_1", "atd_2", "sfc_2", "sfc_3", "ttlr_0", "ttlr_3"}
WITH_SHARED_WORDS = WITHOUT_SHARED_WORDS | {"sfc_0", "sfc_1", "sfc_4", "sfc_5"}
OPPOSITE = {"faster": "slower", "louder": "quieter", "higher": "lower"}
OPPOSITE |= {second: first for first, second in OPPOSITE.items()}
TRAITS = {"age": ["adult", "elderly"], "accent": ["British", "British", "American", "American"]}


def own_set(speakers, clips, per_task=80, **options):
    scenes = takes(["rain", "sea", "stadium"], kind="scene", cuts=2)
    bank = write_bank(Path("bank"), [*clips, *scenes], speakers)
    return eartest.generate(bank=bank, only_own=True, per_task=per_task, **options)


def defects(dataset):
    return {(defect.kind, defect.detail) for defect in check_records(dataset, TEMPLATES)}


def pairs(dataset):
    """Twins stand side by side."""
    return list(zip(dataset.items[::2], dataset.items[1::2], strict=True))


def heard(dataset, item):
    return [clip for part in evidence_of(dataset.bank, item.tracks) for clip in part.clips]


def is_yes(dataset, item):
    """Worked out apart from the templates' rules."""
    clips = heard(dataset, item)
    people = [dataset.bank.speaker(clip) for clip in clips]
    repeaters = [p for p, c in zip(people[1:], clips[1:], strict=True) if c.text == clips[0].text]
    languages = {person.language for person in people}
    scenes = [dataset.bank.clips[t.clip].label for t in item.tracks if t.role == "scene"]
    changes = [part.change for part in evidence_of(dataset.bank, item.tracks)]
    asked = item.slots.get("change")
    first_is = changes in ([asked, None], [None, OPPOSITE.get(asked)])
    second_is = changes in ([None, asked], [OPPOSITE.get(asked), None])
    home = dataset.bank.facts.home_of(people[0].language)
    return {
        "atd_0": lambda: first_is,
        "atd_1": lambda: second_is,
        "atd_2": lambda: first_is or second_is,
        "crsi_0": lambda: people[0] == people[1],
        "crsi_1": lambda: people[0] == people[1],
        "crsi_2": lambda: set(people[:2]) == set(people[2:]),
        "crsi_3": lambda: people[:2] == people[2:],
        "sfc_0": lambda: [person.accent for person in repeaters] == [item.slots["accent"]],
        "sfc_1": lambda: [person.gender for person in repeaters] == [item.slots["gender"]],
        "sfc_2": lambda: people[0].gender == people[1].gender,
        "sfc_3": lambda: people[0].age == people[1].age,
        "sfc_4": lambda: [person.gender for person in repeaters] == [item.slots["gender"]],
        "sfc_5": lambda: [person.gender for person in repeaters] == [people[0].gender],
        "crli_0": lambda: len(languages) == 1,
        "crli_1": lambda: len(languages) == 2,
        "crli_2": lambda: len(languages) == 3,
        "crli_3": lambda: item.slots["country"] == home.country,
        "crli_4": lambda: len(languages) == 1,
        "crli_5": lambda: item.slots["country"] in home.borders,
        "ttlr_0": lambda: scenes == [item.slots["scene"]],
        "ttlr_3": lambda: scenes[0] == scenes[1],
    }[item.template]()


def assert_labels_are_right(dataset):
    assert [i.id for i in dataset.items if is_yes(dataset, i) != (i.answer == "yes")] == []
    assert defects(dataset) == set()


def test_speakers_with_sentences_in_common_give_twins_with_the_same_words():
    speakers = readers(8, **TRAITS)
    made = own_set(speakers, utterances(speakers, 8, shared=4), tasks=["atd,crsi,sfc,ttlr"])
    assert {item.template for item in made.items} == WITH_SHARED_WORDS
    assert all(one.transcript == other.transcript for one, other in pairs(made))
    assert not any(item.has_other_words_than_twin for item in made.items)
    assert not any("other words" in notice for notice in made.notices)
    assert {age for item in made.items for age in item.facets["age"]} == {"adult", "elderly"}
    assert_labels_are_right(made)


def test_twins_that_cannot_share_their_words_are_marked_and_counted():
    speakers = readers(8, **TRAITS)
    made = own_set(speakers, utterances(speakers), tasks=["atd,crsi,sfc,ttlr"])
    assert {item.template for item in made.items} == WITHOUT_SHARED_WORDS
    for one, other in pairs(made):
        differ = one.transcript != other.transcript
        assert one.has_other_words_than_twin == other.has_other_words_than_twin == differ
    (notice,) = (notice for notice in made.notices if "other words" in notice)
    assert "80 of crsi, 80 of sfc" in notice
    assert_labels_are_right(made)


def test_languages_are_contrasted_within_a_corpus():
    speakers = [
        speaker
        for language in ("english", "spanish", "japanese", "hindi")
        for speaker in readers(3, language=language)
    ]
    made = own_set(speakers, utterances(speakers), tasks=["crli,crsi"])
    assert {item.template for item in made.items} == CRSI | {f"crli_{n}" for n in range(6)}
    for item in made.items:
        languages = item.facets["language"]
        assert "english" not in languages if item.task == "crli" else len(languages) == 1
    assert_labels_are_right(made)


def test_an_item_keeps_to_one_corpus_and_never_contrasts_confusable_voices():
    speakers = readers(4) + readers(4, "talks") + readers(4, "")
    Path("bank").mkdir()
    Path("bank/confusable.csv").write_text("labels\nbooks_english_0|books_english_2\n")
    made = own_set(speakers, utterances(speakers), tasks=["crsi,sfc"])
    corpora = [{made.bank.speaker(clip).corpus for clip in heard(made, i)} for i in made.items]
    assert set(map(frozenset, corpora)) == {frozenset([name]) for name in ("books", "talks", "")}
    alike = {"books_english_0", "books_english_2"}
    assert not [i for i in made.items if i.task == "crsi" and alike <= set(i.facets["voice"])]


def test_an_accent_is_never_a_no_to_one_that_it_may_be_called():
    speakers = readers(12, accent=["British", "Northern Irish", "American"])
    made = own_set(speakers, utterances(speakers, shared=4), only=["sfc_0"])
    later = {frozenset(made.bank.speaker(c).accent for c in heard(made, i)[1:]) for i in made.items}
    assert later == {frozenset(["American", other]) for other in ("British", "Northern Irish")}


def test_a_speaker_whose_trait_is_unknown_is_not_asked_about():
    speakers = readers(12, age=["adult", "", "elderly"])
    made = own_set(speakers, utterances(speakers), only=["sfc_3"])
    assert all(made.bank.speaker(clip).age for item in made.items for clip in heard(made, item))


@pytest.mark.parametrize("sessions", [1, 2])
def test_a_speaker_is_heard_in_two_sessions_or_a_notice_says_otherwise(sessions):
    speakers = readers(6)
    made = own_set(speakers, utterances(speakers, sessions=sessions), only=["crsi_0"])
    yeses = [heard(made, item) for item in made.items if item.answer == "yes"]
    assert {len({clip.take_of for clip in clips}) for clips in yeses} == {sessions}
    warned = any("In 40 of the 40 pairs of crsi" in notice for notice in made.notices)
    assert warned == (sessions == 1)


def test_speech_that_is_changed_keeps_its_words_and_is_described_with_the_change():
    speakers = readers(2)
    made = own_set(speakers, utterances(speakers), tasks=["atd"])
    changes = {change for item in made.items for change in item.facets["change"]}
    assert changes == {"faster", "slower", "louder", "quieter", "higher", "lower"}
    # Or else a missing top octave would show which recording was lowered.
    assert {track.effects[-1] for item in made.items for track in item.tracks[1:]} == {
        LowPass(4500)
    }
    assert all(len(set(heard(made, item))) == 1 for item in made.items)
    assert all(describe(made.bank, i).count("This recording is played") == 1 for i in made.items)


def test_unknown_words_are_not_taken_for_the_same_words():
    speakers = readers(4, "", "spanish")
    made = own_set(speakers, [replace(c, text="") for c in utterances(speakers)], tasks=["sfc"])
    assert {item.template for item in made.items} == {"sfc_2"}
    assert all(item.has_other_words_than_twin for item in made.items)
    assert "twins that say other words" in made.terms().about


def test_the_audit_needs_the_mark_and_does_not_accept_it_for_the_script():
    broken = {("broken pair", "the twins' words differ")}
    speakers = readers(4)
    free = own_set(speakers, utterances(speakers), only=["crsi_0"], per_task=2)
    free.items = [replace(item, slots={}) for item in free.items]
    assert defects(free) == broken

    scripted = eartest.generate(only=["crsi_0"], per_task=20)
    yes = next(item for item in scripted.items if item.answer == "yes")
    no = next(i for i in scripted.items if i.answer == "no" and i.transcript != yes.transcript)
    marked = {"slots": {"twin_words": "different"}, "pair_id": "one", "frames": yes.frames}
    scripted.items = [replace(yes, **marked), replace(no, **marked)]
    assert defects(scripted) == broken


@pytest.mark.parametrize(
    ("wording", "gives_it_away"),
    [("So {name} said {number}.", True), ("So {number} was {name}x{number}.", False)],
)
def test_the_audit_reports_other_words_and_finds_a_name_that_a_reader_repeats(
    wording, gives_it_away
):
    speakers = readers(60)
    made = own_set(speakers, utterances(speakers, wording=wording), only=["crsi_0"])
    audit = eartest.audit(made, audio=False)
    assert (audit.defects, audit.tasks["crsi"].other_words) == ([], 80)
    assert any("80 of crsi" in notice for notice in audit.notices)
    assert ("words" in audit.overall.above_chance) == gives_it_away


def test_texts_differ_in_their_vowel_signs_but_not_in_case_or_punctuation():
    assert words_of("It’s  late—go!") == words_of("it's late, go")
    assert words_of("दिन है।") == words_of("दिन है") != words_of("दान है")
