"""Finding a corpus, capping it, resuming it, living with its speakers, and removing it."""

import csv
import io
import shutil
import signal
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import corpus_trees as trees
import pytest
import soundfile
from corpus_trees import COMMON_VOICE_PEOPLE, LIBRISPEECH_READERS, VCTK_SPEAKERS
from helpers import tone

import eartest
from eartest import EartestError
from eartest.audio import io as audio_io
from eartest.authoring.corpora import choosing, intake
from eartest.bank import codec
from eartest.bank.store import BUNDLED

ANIMALS = {"dog": "dog", "crow": "crow", "theremin": "flute"}
FOUR = {name: VCTK_SPEAKERS[name] for name in ("p225", "p226", "p228", "p294")}


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    """One of each corpus, which no test changes."""
    parent = tmp_path_factory.mktemp("corpora")
    people = {locale: COMMON_VOICE_PEOPLE[locale][:2] for locale in ("en", "es")}
    return {
        "esc50": trees.esc50(parent, ANIMALS, takes=4),
        "fsd50k": trees.fsd50k(parent),
        "urbansound8k": trees.urbansound8k(parent),
        "librispeech": trees.librispeech(parent, LIBRISPEECH_READERS, utterances=1),
        "vctk": trees.vctk(parent, FOUR, utterances=3),
        "commonvoice": trees.common_voice(parent, people, utterances=1),
    }


def take(folder, **options):
    return eartest.import_corpus("bank", folder, replace=True, **options)


def own_clips(bank="bank"):
    return list(codec.read_index(Path(bank)).values())


def contents(folder="bank"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def has_only_listed_files():
    return set(Path("bank").glob("clips/*/*")) == {Path("bank", c.file) for c in own_clips()}


@pytest.mark.parametrize(
    ("layout", "place", "clips"),
    [
        ("esc50", "audio", 9),
        ("esc50", "meta", 9),
        ("fsd50k", "FSD50K.eval_audio", 2),
        ("fsd50k", "FSD50K.ground_truth", 5),
        ("urbansound8k", "audio/fold2", 1),
        ("librispeech", "dev-clean", 2),
        ("vctk", "wav48_silence_trimmed/p225", 3),
        ("commonvoice", ".", 4),
        ("commonvoice", "es/clips", 2),
    ],
)
def test_a_folder_inside_a_corpus_means_that_part(corpora, layout, place, clips):
    result = take(corpora[layout] / place, dry_run=True)
    assert (result.layout, result.clips) == (layout, clips)
    assert not Path("bank").exists()
    with pytest.raises(EartestError, match=f"eartest bank import BANK .* --layout {layout}`"):
        eartest.add_to_bank("bank", corpora[layout] / place)


def test_a_folder_above_several_corpora_needs_the_layout(corpora):
    parent = corpora["vctk"].parent
    assert take(parent, layout="Common Voice", dry_run=True).clips == 4
    with pytest.raises(EartestError, match=r"Use --layout esc50\|fsd50k\|"):
        take(parent)
    with pytest.raises(EartestError, match="eartest bank import"):
        eartest.add_to_bank("bank", parent)


@pytest.mark.parametrize(
    ("layout", "table"),
    [
        ("esc50", "meta/esc50.csv"),
        ("fsd50k", "FSD50K.ground_truth/eval.csv"),
        ("urbansound8k", "metadata/UrbanSound8K.csv"),
        ("librispeech", "SPEAKERS.TXT"),
        ("vctk", "speaker-info.txt"),
        ("commonvoice", "en/validated.tsv"),
    ],
)
def test_add_knows_a_corpus_by_its_table_and_by_its_files_alone(corpora, layout, table):
    root = corpora[layout]
    with pytest.raises(EartestError, match=f"import BANK {root}.* --layout {layout}`"):
        eartest.add_to_bank("bank", root / table)
    audio = next(path for path in root.rglob("*") if path.suffix in (".wav", ".flac", ".mp3"))
    shutil.copytree(audio.parent, Path("loose", audio.parent.name))
    with pytest.raises(EartestError, match=f"--layout {layout}`"):
        eartest.add_to_bank("bank", "loose")
    assert not Path("bank").exists()


def test_add_still_takes_a_corpus_s_files_once_the_user_has_labelled_them():
    root = trees.esc50(".", {"dog": "dog"}, takes=2)
    first, second = sorted(root.glob("audio/*.wav"))
    (root / "mine" / "puppy").mkdir(parents=True)
    shutil.copy(first, root / "mine" / "puppy")
    assert eartest.add_to_bank("bank", root / "mine", replace=True).clips == 1
    table = f"filename,fold,target,category,label\n{second.name},1,0,dog,hound\n"
    (root / "audio" / "mine.csv").write_text(table)
    assert eartest.add_to_bank("bank", root / "audio" / "mine.csv").clips == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "vctk"}, "holds ESC-50. Use --layout esc50"),
        ({"layout": "esc5"}, "Did you mean 'esc50'"),
        ({"per_speaker": 2}, "does not apply to ESC-50. Use --per-label"),
        ({"per_label": 0}, "Give 1 or more"),
    ],
)
def test_a_mistake_is_named_and_makes_no_bank(corpora, options, message):
    with pytest.raises(EartestError, match=message):
        take(corpora["esc50"], **options)
    assert not Path("bank").exists()


def test_a_folder_without_a_corpus_or_its_audio_is_refused(corpora):
    with pytest.raises(EartestError, match=r"No corpus was found.*meta/esc50\.csv"):
        take(".")
    with pytest.raises(EartestError, match="is not a folder"):
        take(corpora["esc50"] / "LICENSE")
    shutil.copytree(corpora["esc50"] / "meta", "esc/meta")
    with pytest.raises(EartestError, match=r"listed but not on disk \(9, such as"):
        take("esc")
    assert not Path("bank").exists()


def test_too_large_an_import_asks_for_a_cap(corpora, monkeypatch):
    monkeypatch.setattr(choosing, "MOST_CLIPS", 8)
    with pytest.raises(EartestError, match=r"up to 12 clips.*--per-speaker and --max-speakers"):
        take(corpora["vctk"])
    assert take(corpora["vctk"], per_speaker=2, dry_run=True).clips == 8


def test_a_repeat_changes_nothing_and_a_higher_cap_adds_the_difference(corpora):
    planned = take(corpora["esc50"], per_label=2, dry_run=True)
    first = take(corpora["esc50"], per_label=2)
    assert first.added == planned.added == {"crow": 2, "dog": 2, "theremin": 1}
    assert first.left_out == planned.left_out
    assert [each[:2] for each in first.left_out] == [("beyond --per-label", 4)]
    assert len({clip.take_of for clip in own_clips()}) == 5

    before = contents()
    again = take(corpora["esc50"], per_label=2)
    assert (again.clips, again.already_there, contents()) == (0, 5, before)
    assert take(corpora["esc50"], per_label=3).added == {"crow": 1, "dog": 1}


def test_a_bad_file_is_made_up_for_under_a_cap():
    root = trees.esc50(".", {"dog": "dog"})
    _, *others = sorted(root.glob("audio/*.wav"))
    for path in others:
        path.write_bytes(path.read_bytes()[:2000])
    assert take(root, per_label=1).added == {"dog": 1}


def test_a_cap_keeps_shared_texts_of_a_handy_length():
    root = trees.vctk(".", {name: FOUR[name] for name in ("p225", "p226")}, utterances=4)
    for name in ("p225", "p226"):
        own = f"Only {name} says this sentence, and nobody else."
        texts = (own, "Hi.", "Very long. " * 20, "Both of them say this, at a handy length.")
        for number, text in enumerate(texts, 1):
            (root / "txt" / name / f"{name}_00{number}.txt").write_text(text)
    take(root, per_speaker=1)
    assert [clip.text for clip in own_clips()] == [texts[-1]] * 2
    take(root, per_speaker=3)
    assert set(Counter(clip.text for clip in own_clips()).values()) == {2}


def test_a_cap_on_speakers_keeps_both_genders_in_each_language(corpora):
    take(corpora["vctk"], max_speakers=1, per_speaker=1)
    assert take(corpora["vctk"], max_speakers=2, per_speaker=1).added == {"vctk_p226": 1}  # A man.
    result = take(corpora["commonvoice"], max_speakers=1)
    assert [name.split("_")[1] for name in result.added] == ["english", "spanish"]
    assert [each[:2] for each in result.left_out] == [("beyond --max-speakers", 2)]
    assert take(corpora["commonvoice"], max_speakers=1).clips == 0


@pytest.mark.parametrize("is_killed", [False, True])
def test_an_import_goes_on_where_it_stopped(corpora, monkeypatch, is_killed):
    converted, convert = [], intake.convert

    def stop_at_the_sixth(layout, wanted, facts):
        converted.append(wanted)
        if len(converted) == 6:
            if is_killed:  # Nothing runs after a kill, so this is all that would be left.
                shutil.copytree("bank", "killed")
            raise KeyboardInterrupt
        return convert(layout, wanted, facts)

    monkeypatch.setattr(intake, "convert", stop_at_the_sixth)
    monkeypatch.setattr(intake, "_FEWEST_UNSAVED", 3)
    with pytest.raises(KeyboardInterrupt):
        take(corpora["vctk"], per_speaker=2)
    if is_killed:
        shutil.rmtree("bank")
        Path("killed").rename("bank")
        assert not has_only_listed_files()
    saved = len(eartest.open_bank("bank").clips)
    assert saved == (3 if is_killed else 5)

    resumed = take(corpora["vctk"], per_speaker=2)
    assert (resumed.already_there, resumed.clips, len(converted)) == (saved, 8 - saved, 14 - saved)
    assert has_only_listed_files()
    eartest.import_corpus("whole", corpora["vctk"], per_speaker=2, replace=True)
    assert [clip.id for clip in own_clips()] == [clip.id for clip in own_clips("whole")]


def test_ctrl_c_inside_the_encoder_stops_the_import_and_spoils_no_clip(corpora, monkeypatch):
    class Interrupted(io.BytesIO):
        def write(self, content):
            signal.raise_signal(signal.SIGINT)
            return super().write(content)

    eartest.import_corpus("whole", corpora["esc50"], per_label=1, replace=True)
    frames = {clip.id: clip.frames for clip in own_clips("whole")}
    monkeypatch.setattr(audio_io, "io", SimpleNamespace(BytesIO=Interrupted))
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            take(corpora["esc50"], per_label=1)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, earlier)
    (clip,) = own_clips()
    assert clip.frames == frames[clip.id]


def test_imported_speakers_are_never_asked_to_read_or_checked(corpora):
    take(corpora["librispeech"])
    script = list(csv.DictReader(eartest.bank_script("bank").splitlines()))
    readers = {row["speaker"] for row in script if row["kind"] == "speech"}
    assert readers == {"woman_1", "woman_2", "man_1", "man_2"}
    assert not {clip.text for clip in own_clips()} & {row["text"] for row in script}
    summary = eartest.bank_summary("bank")
    assert summary.holds["speech"] == {"4 speakers of librispeech (english)": 4}
    assert not [line for line in summary.to_do if "lines are" in line or "unchecked" in line]
    checked = eartest.check_bank("bank", model="no/model")
    assert (checked.kept, checked.rejected, len(own_clips())) == (0, [], 4)


def test_a_speaker_s_edited_row_stays_and_a_namesake_is_refused(corpora):
    take(corpora["vctk"], per_speaker=1)
    table = Path("bank/speakers.csv")
    table.write_text(table.read_text().replace("English", "Welsh"))
    take(corpora["vctk"], per_speaker=2)
    assert eartest.open_bank("bank").facts.speakers["vctk_p225"].accent == "Welsh"
    table.write_text(table.read_text().replace(",vctk\n", ",\n"))
    with pytest.raises(EartestError, match="who was not imported from VCTK"):
        take(corpora["vctk"])


def test_the_commands_say_what_they_did_and_what_can_be_generated(corpora, cli):
    status, out, _ = cli("bank", "import", "bank", corpora["fsd50k"], "--dry-run")
    assert (status, "Would import 5 clips" in out, Path("bank").exists()) == (0, True, False)
    status, out, err = cli("bank", "import", "bank", corpora["fsd50k"], "--layout", "fsd50k")
    assert status == 0
    assert "Imported 5 clips from fsd50k into bank: cat 1, dog 2, frog 1, train 1." in out
    assert "1  several sources, such as 900007.wav" in out
    assert "supports these tasks: sr." in out
    assert err.count("Importing: 5/5") == 1
    assert cli("bank", "remove", "bank", "Dog")[:2] == (0, "Removed 2 clips from bank: dog 2.\n")
    status, _, err = cli("bank", "remove", "bank", "cow")
    assert (status, "Bundled clips cannot be removed" in err) == (2, True)


def test_remove_takes_labels_speakers_or_a_whole_import(corpora):
    take(corpora["esc50"], per_label=1)
    take(corpora["urbansound8k"])
    take(corpora["librispeech"])
    remove = eartest.remove_from_bank

    before = contents()
    assert remove("bank", "dog", dry_run=True) == (2, {"dog": 2})
    with pytest.raises(EartestError, match="Did you mean 'crow'"):
        remove("bank", ["dog", "crows"])
    with pytest.raises(EartestError, match="Unknown imported corpus 'vctk'"):
        remove("bank", corpus="vctk")
    assert contents() == before

    assert remove("bank", ["dog"], corpus="ESC-50").clips == 1
    assert remove("bank", ["librispeech_19", "theremin"]).clips == 2
    facts = eartest.open_bank("bank").facts
    assert (len(facts.speakers), "theremin" in facts.things) == (3, False)
    assert remove("bank", "librispeech").clips == 3
    assert remove("bank", corpus="urbansound8k").by_name == {"dog": 1, "siren": 1}
    assert [clip.label for clip in own_clips()] == ["crow"]
    assert eartest.open_bank("bank").facts.speakers == {}
    assert has_only_listed_files()
    assert "urbansound8k" not in Path("bank/credits.csv").read_text()


def test_remove_keeps_what_the_user_wrote():
    for label, hertz in (("audio", 300), ("seal", 400), ("kazoo", 500)):
        Path("mine", label).mkdir(parents=True)
        soundfile.write(f"mine/{label}/1.wav", tone(hertz, 0.3), 16_000)
    eartest.add_to_bank("bank", "mine", replace=True)
    table = "label;name;notes\r\naudio;;\r\nseal;a seal;\r\nkazoo;;ask about it\r\n"
    Path("bank/things.csv").write_bytes(table.encode())
    assert eartest.remove_from_bank("bank", ["audio", "seal", "kazoo"]).clips == 3
    assert Path("bank/things.csv").read_bytes() == table.replace("audio;;\r\n", "").encode()
    assert len(list(Path("mine").glob("*/1.wav"))) == 3


def test_remove_needs_a_name_and_a_bank_of_the_user_s():
    with pytest.raises(EartestError, match="Name the labels or speakers"):
        eartest.remove_from_bank("bank")
    with pytest.raises(EartestError, match="is not a bank"):
        eartest.remove_from_bank("bank", "dog")
    with pytest.raises(EartestError, match="bundled bank cannot be changed"):
        eartest.remove_from_bank(BUNDLED, "dog", dry_run=True)
