"""Each public corpus is read as it is published, with its oddities."""

import json
import shutil
from pathlib import Path

import corpus_trees as trees
import numpy as np
import pytest
import soundfile
from corpus_trees import COMMON_VOICE_PEOPLE, VCTK_SPEAKERS, Voice, common_voice
from helpers import tone

import eartest
from eartest import EartestError


def take(folder, **options):
    return eartest.import_corpus("bank", folder, replace=True, **options)


def clips():
    return list(eartest.open_bank("bank").clips.values())


def speakers():
    return eartest.open_bank("bank").facts.speakers


def traits(speaker):
    return speaker.gender, speaker.age, speaker.accent, speaker.language


def reasons(result):
    return {each.reason: each.files for each in result.left_out}


def rewrite(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def some_of_vctk(*names, **options):
    return trees.vctk(".", {name: VCTK_SPEAKERS[name] for name in names}, **options)


def test_esc50_gets_our_labels_and_keeps_its_credits():
    root = trees.esc50(".", {"crying_baby": "baby", "sea_waves": "sea", "cow": "cow"}, takes=1)
    rewrite(root / "LICENSE", "by user 900002 [CC-BY]", "by user 900002 [CC-Sampling+]")
    assert take(root).layout == "esc50"
    assert {(c.label, c.kind, c.author, c.take_of, c.licence) for c in clips()} == {
        ("baby", "sound", "user 900001", "freesound/900001", "CC-BY-3.0"),
        ("cow", "sound", "user 900003", "freesound/900003", "CC-BY-NC-3.0"),
        (
            *("sea", "scene", "user 900002", "freesound/900002"),
            "CC-BY-3.0 AND LicenseRef-Sampling-Plus-1.0",
        ),
    }
    assert not any(clip.countable or clip.split for clip in clips())
    assert "ESC-50, 2-900001-A-0.wav, from https://freesound.org/s/900001/" in (
        Path("bank/credits.csv").read_text()
    )


def test_esc50_keeps_its_credits_through_a_spreadsheet_and_names_a_missing_one():
    root = trees.esc50(".", {"dog": "dog", "cat": "cat"}, takes=1)
    rewrite(root / "meta" / "esc50.csv", ",900001,", ",900001.0,")
    rewrite(root / "meta" / "esc50.csv", ",", ";")
    credits = (root / "LICENSE").read_text().splitlines()
    (root / "LICENSE").write_bytes("\r".join(credits[:-1]).encode())
    (notice,) = take(root).notices
    assert "no author or no licence for 3-900002-A-1.wav." in notice
    assert {(clip.take_of, clip.author) for clip in clips()} == {
        ("freesound/900001", "user 900001"),
        ("freesound/900002", ""),
    }


def test_a_class_without_facts_keeps_its_name_and_gets_an_empty_row():
    result = take(trees.esc50(".", {"theremin": "flute"}))
    assert result.added == {"theremin": 1}
    assert "No facts are known about theremin" in result.notices[0]
    assert "theremin" in Path("bank/things.csv").read_text()


@pytest.mark.parametrize("replace", [False, True])
def test_a_class_can_be_mapped_before_the_bank_exists(replace):
    root = trees.esc50(".", {"theremin": "flute", "crying_baby": "baby"}, takes=1)
    facts = "label,name,kind,aliases\nsynthesiser,a synthesiser,other,theremin\n"
    trees.write_text(Path("bank/things.csv"), facts)
    planned = eartest.import_corpus("bank", root, replace=replace, dry_run=True)
    assert [path.name for path in Path("bank").iterdir()] == ["things.csv"]

    result = eartest.import_corpus("bank", root, replace=replace)
    assert planned.added == result.added == {"baby": 1, "synthesiser": 1}
    assert eartest.open_bank("bank").facts.things["synthesiser"].name == "a synthesiser"


def test_a_folder_with_more_than_facts_in_it_does_not_become_a_bank():
    trees.write_text(Path("bank/things.csv"), "label\n")
    trees.write_text(Path("bank/notes.txt"), "Mine.")
    with pytest.raises(EartestError, match="not an empty folder"):
        take(trees.esc50(".", {"dog": "dog"}))


def test_bad_files_are_counted_by_reason_and_sink_nothing():
    root = trees.esc50(".", {"cow": "cow", "rain": "rain"}, takes=6)
    cows, rains = (sorted(root.glob(f"audio/*-{target}.wav")) for target in (0, 1))
    cows[0].unlink()
    cows[1].write_text("<html>")
    cows[2].write_bytes(cows[2].read_bytes()[:5000])
    soundfile.write(cows[3], np.zeros(8000), 8000)
    shutil.copy(cows[4], cows[5])
    shutil.copy(cows[4], root / "audio" / "stray.wav")
    for path in rains[1:]:
        soundfile.write(path, tone(300), 16_000)
    table = root / "meta" / "esc50.csv"
    table.write_text(f"{table.read_text()}{table.read_text().splitlines()[-1]}\nx.wav,1,2,\n")
    result = take(root)
    assert result.added == {"cow": 1, "rain": 1}
    assert reasons(result) == {
        "listed but not on disk": 1,
        "damaged or unusable audio": 2,
        "silent, or too short once trimmed": 1,
        "a copy of another clip's file": 1,
        "not listed in the table": 1,
        "a scene of under 2 s": 5,
        "listed twice": 1,
        "a faulty row in the table": 1,
    }
    assert cows[0].name in {each.example for each in result.left_out}


@pytest.mark.parametrize("sound_id", [221515, 25879])  # Credited by a new address and an old one.
def test_a_recording_that_is_bundled_is_left_out(sound_id):
    root = trees.esc50(".", {"dog": "dog", "cat": "cat"}, takes=1)
    rewrite(root / "meta" / "esc50.csv", "900001", str(sound_id))
    (root / "audio/2-900001-A-0.wav").rename(root / f"audio/2-{sound_id}-A-0.wav")
    assert reasons(take(root)) == {"a recording that the bundled audio uses": 1}


def test_fsd50k_keeps_clips_of_one_clear_source_under_their_own_licences():
    result = take(trees.fsd50k("."))
    assert reasons(result) == {"several sources": 1, "rated as not the only clear sound": 1}
    assert {clip.take_of: (clip.label, clip.licence) for clip in clips()} == {
        "freesound/900001": ("dog", "CC0-1.0"),
        "freesound/900002": ("dog", "CC-BY-NC-3.0"),
        "freesound/900003": ("cat", "CC0-1.0"),
        "freesound/900004": ("frog", "CC-BY-3.0"),
        "freesound/900005": ("train", "LicenseRef-Sampling-Plus-1.0"),
    }


def test_a_partial_fsd50k_is_imported_and_its_credits_can_follow():
    root = trees.fsd50k(".")
    shutil.rmtree(root / "FSD50K.dev_audio")
    (root / "FSD50K.metadata").rename("aside")
    result = take(root)
    assert (result.added, reasons(result)) == ({"dog": 1, "frog": 1}, {"listed but not on disk": 5})
    assert "no licence or author" in result.notices[0]
    assert result.notices[0].level == "info"
    assert {clip.licence for clip in clips()} == {""}

    Path("aside").rename(root / "FSD50K.metadata")
    assert take(root).notices == []
    assert {clip.licence for clip in clips()} == {"CC-BY-NC-3.0", "CC-BY-3.0"}

    (root / "FSD50K.metadata" / "eval_clips_info_FSD50K.json").write_text(json.dumps([1]))
    with pytest.raises(EartestError, match=r"eval_clips_info_FSD50K\.json is damaged"):
        take(root)
    shutil.rmtree(root / "FSD50K.ground_truth")
    with pytest.raises(EartestError, match=r"Unpack FSD50K\.ground_truth\.zip"):
        take(root)


def test_urbansound8k_leaves_out_what_is_in_the_background():
    result = take(trees.urbansound8k("."))
    assert reasons(result) == {"rated as not the only clear sound": 1}
    assert {(clip.label, clip.author, clip.licence) for clip in clips()} == {
        ("dog", "user 900001", "CC-BY-NC-3.0"),
        ("siren", "user 900002", "CC-BY-NC-3.0"),
    }


def test_librispeech_keeps_names_with_pipes_and_never_cuts_an_utterance():
    root = trees.librispeech(".", {"60": Voice("am_fenrir", "M")}, utterances=4)
    chapter = root / "train-clean-100" / "60" / "6000"
    soundfile.write(chapter / "60-6000-0000.flac", tone(200, seconds=12.5), 16_000)
    soundfile.write(chapter / "60-6000-0007.flac", tone(200), 16_000)
    assert reasons(take(root)) == {"speech of over 12 s": 1, "no transcript": 1}
    assert traits(speakers()["librispeech_60"]) == ("man", "", "", "english")
    first = clips()[0]
    assert f"60-6000-0001 {first.text}\n" in (chapter / "60-6000.trans.txt").read_text()
    assert first.author.startswith("|ABC|Reader; LibriSpeech")
    assert (first.kind, first.licence) == ("speech", "CC-BY-4.0")
    assert {clip.take_of for clip in clips()} == {"librispeech/6000", "librispeech/6001"}


def test_vctk_takes_one_microphone_and_reads_every_kind_of_row():
    root = some_of_vctk("p225", "p280", "p315", "p334", "p362", "s5", utterances=1)
    (root / "wav48_silence_trimmed" / "p362" / "p362_001_mic1.flac").unlink()
    (root / "wav48_silence_trimmed" / "p225" / "._p225_001_mic1.flac").write_bytes(b"\0\5\26\7")
    assert reasons(take(root)) == {"the second microphone's copy": 3, "no transcript": 1}
    assert {name: traits(speaker)[:3] for name, speaker in speakers().items()} == {
        "vctk_p225": ("woman", "adult", "English"),
        "vctk_p280": ("woman", "adult", ""),
        "vctk_p334": ("man", "", "American"),
        "vctk_p362": ("woman", "adult", "American"),
        "vctk_s5": ("woman", "adult", "British"),
    }
    assert {speaker.corpus for speaker in speakers().values()} == {"vctk"}
    assert {clip.licence for clip in clips()} == {"CC-BY-4.0"}


def test_a_speaker_whom_the_table_lacks_is_named():
    root = some_of_vctk("p225", "p226", utterances=1)
    rewrite(root / "speaker-info.txt", "p226", "p999")
    (notice,) = take(root).notices
    assert "no gender for vctk_p226," in notice


def test_the_older_vctk_has_bare_ids_and_another_licence():
    take(some_of_vctk("p226", utterances=1, release="0.80"))
    assert traits(speakers()["vctk_p226"]) == ("man", "adult", "English", "english")
    assert [clip.licence for clip in clips()] == ["ODC-By-1.0"]


def test_texts_that_differ_in_punctuation_are_one_and_are_said_once():
    root = some_of_vctk("p225", "p226", utterances=2)
    texts = {"p225_001": "Well, go on.", "p225_002": "Well, go on!", "p226_001": " well go on"}
    for stem, text in texts.items():
        (root / "txt" / stem[:4] / f"{stem}.txt").write_text(text)
    (root / "txt" / "p226" / "p226_002.txt").write_bytes("Café".encode("latin-1"))
    left_out = reasons(take(root))
    assert [clip.text for clip in clips()] == ["Well, go on."] * 2
    assert left_out["words that the speaker has said already"] == 1
    assert left_out["a transcript that is not UTF-8"] == 1


@pytest.mark.parametrize("columns", ["new", "old"])
def test_common_voice_gives_ages_only_where_nobody_could_argue(columns):
    people = {"en": COMMON_VOICE_PEOPLE["en"], "zh-CN": COMMON_VOICE_PEOPLE["zh-CN"][:1]}
    take(common_voice(".", people, utterances=1, columns=columns))
    assert sorted(map(traits, speakers().values())) == [
        ("", "", "", "english"),
        ("man", "adult", "American", "english"),
        ("man", "elderly", "English", "english"),
        ("woman", "", "", "chinese"),
        ("woman", "", "", "english"),
        ("woman", "adult", "American", "english"),
        ("woman", "elderly", "English", "english"),
    ]
    assert {clip.licence for clip in clips()} == {"CC0-1.0 AND LicenseRef-No-Rehosting"}


def test_common_voice_s_hong_kong_locale_is_cantonese():
    locales = ("zh-HK", "zh-TW", "kmr", "rm-sursilv")
    voices = VCTK_SPEAKERS.values()
    people = {locale: [voice] for locale, voice in zip(locales, voices, strict=False)}
    take(common_voice(".", people, utterances=1))
    language_of = {
        locale: speakers()[clip.speaker].language
        for locale in locales
        for clip in clips()
        if f"common_voice_{locale}_" in clip.source
    }
    assert language_of == {
        "zh-HK": "cantonese",
        "zh-TW": "chinese",
        "kmr": "kurdish",
        "rm-sursilv": "romansh",
    }


def test_a_volunteer_in_two_locales_of_one_language_is_never_two_people():
    root = common_voice(".", {"rm-sursilv": COMMON_VOICE_PEOPLE["en"][:3]}, utterances=8)
    one, other = root / "rm-sursilv", root / "rm-vallader"
    header, *rows = (one / "validated.tsv").read_text().splitlines()
    # As in the real corpus, no two people read the same sentence.
    rows = [row.replace("\t\t2\t0\t", f" {number}\t\t2\t0\t") for number, row in enumerate(rows)]
    shutil.copytree(one, other)
    trees.write_lines(one / "validated.tsv", [header, *rows[::2]])
    moved = [row.replace("\trm-sursilv", "\trm-vallader") for row in rows[1::2]]
    trees.write_lines(other / "validated.tsv", [header, *moved])
    eartest.import_corpus("bank", root)

    person_in = {c.id: c.take_of for c in clips() if c.take_of.startswith("commonvoice/")}
    items = eartest.generate(bank="bank", only=["crsi_0"], only_own=True, per_task=40).items
    assert len(items) == 40
    for item in items:
        people = {person_in[track.clip] for track in item.tracks if track.clip in person_in}
        assert (len(people) == 1) == (item.answer == "yes")


def test_common_voice_tables_are_not_csv():
    root = common_voice(".", {"en": COMMON_VOICE_PEOPLE["en"][:1]}, utterances=7) / "en"
    header, *lines = (root / "validated.tsv").read_text().splitlines()
    rows = [dict(zip(header.split("\t"), line.split("\t"), strict=True)) for line in lines]
    rows[0] |= {"sentence": '"An open quote, she said.', "age": "seventies"}
    rows[1] |= {"sentence": '"""Good day,"" he said."', "gender": "", "up_votes": "2.0"}
    rows[2] |= {"sentence": '"Stop" means "stop"', "path": rows[2]["path"].removesuffix(".mp3")}
    rows[3] |= {"sentence": "Yes", "segment": "Benchmark"}
    rows[4] |= {"sentence": "A tab\twithin"}
    rows[5] |= {"locale": "qqq"}
    lines = ["\t".join(row.values()) for row in rows]
    (root / "validated.tsv").write_bytes("\r\n".join([header, *lines[:6]]).encode("utf-8-sig"))
    trees.write_lines(root / "other.tsv", [header, lines[6]])
    assert reasons(take(root)) == {
        "a single word": 1,
        "a faulty row in the table": 1,
        "an unknown language": 1,
        "not validated by the corpus's listeners": 1,
    }
    assert [clip.text for clip in clips()] == [
        '"An open quote, she said.',
        '"Good day," he said.',
        '"Stop" means "stop"',
    ]
    (speaker,) = speakers().values()
    assert (speaker.gender, speaker.age) == ("woman", "")  # The rows give two ages.


def test_a_common_voice_table_may_be_over_the_limit_for_tables():
    root = common_voice(".", {"es": COMMON_VOICE_PEOPLE["es"][:1]}, utterances=1)
    with (root / "es" / "validated.tsv").open("a") as table:
        for number in range(51):
            table.write(f"someone\t{number}.mp3\t{'0' * 1_000_000}\tHola.\t\t2\t0\n")
    result = take(root)
    assert (result.clips, reasons(result)) == (1, {"listed but not on disk": 51})


def test_speech_of_no_stated_language_is_not_taken_for_english():
    root = common_voice(".", {"es": COMMON_VOICE_PEOPLE["es"][:1]}, utterances=1, columns="old")
    rewrite(root / "es" / "validated.tsv", "common_voice_es_17000001.mp3", "0a1b")
    (root / "es/clips/common_voice_es_17000001.mp3").rename(root / "es/clips/0a1b.mp3")
    with pytest.raises(EartestError, match="do not say which language"):
        take((root / "es").rename("download"))
    take(Path("download").rename("es"))
    assert [speaker.language for speaker in speakers().values()] == ["spanish"]
