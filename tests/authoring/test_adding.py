"""What `bank add` keeps of a user's recordings and tables, and what it says about the rest."""

import csv
import shutil
import threading
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import DATA, pitch, tone

import eartest
from eartest import EartestError
from eartest.authoring import add as adding


def save(path, samples, rate=16_000, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)


def add(source="audio", **options):
    return eartest.add_to_bank("bank", source, replace=True, licence="CC0-1.0", **options)


def add_table(*lines):
    Path("list.csv").write_text("\n".join(lines))
    return add("list.csv")


def add_speech(*languages):
    for number in range(len(languages)):
        save(f"{number}.wav", tone(500 + 50 * number, 0.3))
    rows = (f'{n}.wav,s{n},Hello.,"{language}"' for n, language in enumerate(languages))
    add_table("file,speaker,text,language", *rows)
    speakers = eartest.open_bank("bank").facts.speakers
    return [speakers[f"s{number}"].language for number in range(len(languages))]


def only_clip():
    bank = eartest.open_bank("bank")
    (clip,) = bank.clips.values()
    return bank.samples(clip)


def share_at(hertz, samples):
    power = np.abs(np.fft.rfft(samples)) ** 2
    return power[np.abs(np.fft.rfftfreq(len(samples), 1 / 16_000) - hertz) < 20].sum() / power.sum()


def in_a_room(samples, *, before, after, noise=0.005):
    padded = np.pad(samples, (before * 16_000, after * 16_000))
    return padded + noise * np.random.default_rng(0).standard_normal(len(padded))


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.mark.parametrize(
    ("kind", "seconds", "before"),
    [("sound", 1, 6), ("event", 1, 6), ("tune", 6, 6), ("scene", 12, 14)],
)
def test_the_sound_is_kept_and_not_the_room_noise_before_it(kind, seconds, before):
    save("audio/moo/a.wav", in_a_room(tone(200, seconds), before=before, after=2))
    add(kind=kind)
    assert share_at(200, only_clip()) > 0.9
    assert len(only_clip()) < (seconds + 0.6) * 16_000


def test_the_sound_is_found_in_loud_noise_and_after_a_bump():
    samples = in_a_room(tone(200), before=9, after=3, noise=0.04)
    samples[8000:8800] += tone(90, 0.05)
    save("audio/moo/a.wav", samples)
    add()
    assert share_at(200, only_clip()) > 0.8


def test_a_steady_last_word_is_not_taken_for_room_noise():
    save("audio/moo/a.wav", np.concatenate([2 * tone(200, 3), 0.6 * tone(400, 0.8)]))
    add()
    assert len(only_clip()) > 3.7 * 16_000


def test_a_steady_sound_is_not_cut_down_to_its_one_loud_moment():
    save("audio/rain/a.wav", in_a_room(tone(900, 0.05) * 2, before=2, after=2, noise=0.05))
    add()
    assert len(only_clip()) > 4 * 16_000


def test_channels_in_opposite_phase_are_banked_as_their_sound():
    hiss = 0.002 * np.random.default_rng(0).standard_normal((16_000, 2))
    save("audio/moo/a.wav", np.stack([tone(200), -tone(200)], axis=1) + hiss)
    add()
    assert pitch(only_clip()) == pytest.approx(200, abs=1)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.full(44_100, 0.2), "is silent"),
        (np.linspace(0.1, 0.2, 88_200) - 0.15, "is silent|too short"),
        (tone(2000, 0.001, 44_100), "too short"),
        (np.pad(tone(2000, 0.001, 44_100), 20_000), "too short"),
    ],
    ids=["offset", "drift", "1 ms", "1 ms in silence"],
)
def test_a_file_with_nothing_to_hear_is_refused(samples, cause):
    save("audio/moo/a.wav", samples, 44_100)
    with pytest.raises(EartestError, match=cause):
        add()


@pytest.mark.parametrize(
    ("meant", "written"),
    [
        ("french", ["fr-FR", "fr_CA.UTF-8", "fra", "fre", "Français", "French (Canada)"]),
        ("chinese", ["Mandarin", "zh-CN", "cmn_Hans_CN", "中文", "Chinese, Mandarin"]),
        ("english", ["en-US", "eng", "British English", "Indian English"]),
        ("spanish", ["es-419", "Castilian", "Español (México)"]),
        ("cantonese", ["yue", "zh-yue", "Chinese (Cantonese)"]),
        ("norwegian", ["no", "nb", "Bokmål"]),
        ("zulu", ["zu", "Zulu", "isiZulu"]),
    ],
)
def test_every_usual_name_of_a_language_means_that_language(meant, written):
    assert add_speech(*written) == [meant] * len(written)


@pytest.mark.parametrize("written", ["Frensh", "xx", "chn", "und", "French Creole", "Hindi/Urdu"])
def test_an_unknown_language_is_refused(written):
    with pytest.raises(EartestError, match=f"line 2: '{written}' is not a known language"):
        add_speech(written)
    assert not Path("bank").exists()


def test_a_language_under_a_usual_other_heading_is_not_taken_for_english():
    save("a.wav", tone(500))
    add_table("file,speaker,text,locale", "a.wav,ana,Bonjour.,fr")
    assert eartest.open_bank("bank").facts.speakers["ana"].language == "french"


def test_a_released_bank_with_odd_language_names_opens_and_gives_no_wrong_contrast():
    shutil.copytree(DATA / "formats" / "1" / "bank", "bank")
    Path("bank/speakers.csv").write_text("speaker,language\nana,fr_fr\nbo,frensh\ncy,elvish\n")
    Path("bank/countries.csv").write_text("country,language\nlindon,Elvish\nbrazil,pt-BR\n")
    Path("bank/confusable.csv").write_text("labels\nMandarin|yue\n")
    facts = eartest.open_bank("bank").facts
    assert [facts.speakers[name].language for name in ("ana", "bo")] == ["french", "frensh"]
    assert facts.countries["brazil"].language == "portuguese"
    assert facts.same("french", "frensh") is None
    assert facts.same("french", "elvish") is False
    assert facts.same("chinese", "cantonese") is None


def test_show_names_an_unknown_language_and_takes_a_split(cli):
    add_speech("French")
    Path("bank/speakers.csv").write_text("speaker,language\ns0,frensh\n")
    index = Path("bank/clips.jsonl")
    index.write_text(index.read_text().replace("}", ',"split":"train"}'))
    train, test = (cli("bank", "show", "bank", "--split", name)[1] for name in ("train", "test"))
    assert ("s0 (frensh) 1" in train, "s0 (frensh) 1" in test) == (True, False)
    assert "unknown languages with another: frensh" in train
    assert cli("bank", "show", "bank", "--split", "dev")[0] == 2


@pytest.mark.parametrize("at_once", [True, False], ids=["one add", "two adds"])
@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("a.wav,bo,Hello.,", "two speakers, ana and bo"),
        ("a.flac,bo,Hello.,", "the same recording as a.wav .* two speakers"),
        ("a.wav,ana,Goodbye.,", "both 'Hello.' and 'Goodbye.'"),
        ("a.wav,,,parrot", "labelled both speech and parrot"),
    ],
)
def test_one_recording_cannot_hold_two_things(second, cause, at_once):
    for name in ("a.wav", "a.flac"):
        save(name, (tone(500) * 32_767).astype(np.int16))
    header, first = "file,speaker,text,label", "a.wav,ana,Hello.,"
    if not at_once:
        add_table(header, first)
    with pytest.raises(EartestError, match=cause):
        add_table(header, first, second) if at_once else add_table(header, second)


def test_takes_that_were_mixed_up_can_be_put_right():
    save("a.wav", tone(500))
    save("b.wav", tone(600))
    add_table("file,speaker,text", "a.wav,ana,Hello.", "b.wav,bo,Hello.")
    assert add_table("file,speaker,text", "b.wav,ana,Hello.", "a.wav,bo,Hello.").clips == 2


def test_linked_folders_and_files_are_followed():
    save("elsewhere/one/a.wav", tone(500))
    save("elsewhere/b.wav", tone(600))
    Path("audio/moth").mkdir(parents=True)
    Path("audio/moth/b.wav").symlink_to("../../elsewhere/b.wav")
    Path("audio/bat").symlink_to("../elsewhere/one")
    add()
    assert [clip.label for clip in eartest.open_bank("bank").clips.values()] == ["bat", "moth"]


def test_a_broken_link_is_refused():
    save("audio/moth/a.wav", tone(500))
    Path("audio/bat").symlink_to("unplugged")
    with pytest.raises(EartestError, match="bat is a link to unplugged, which is missing"):
        add()


def test_nothing_but_litter_is_skipped_without_a_word():
    for name in ("a.wav", "b.wav", ".hidden.wav", "take.xyz"):
        save(f"audio/bat/{name}", tone(500), format="WAV")
    save("audio/bat/browser.webm", tone(600), format="WAV")
    Path("audio/empty").mkdir()
    Path("audio/bat/circle").symlink_to("..")
    for litter in (".DS_Store", "._a.wav", "Icon\r"):
        Path("audio/bat", litter).write_text("junk")
    added = add()
    assert added.clips == 2
    assert [notice for notice in added.notices if notice.startswith("Skipped")] == [
        "Skipped as hidden, empty or not audio: "
        "audio/bat/.hidden.wav, audio/bat/circle, audio/bat/take.xyz, audio/empty.",
        "Skipped, since a later file holds the same sound or line: audio/bat/a.wav.",
    ]


def test_accents_as_macos_stores_them_name_the_same_label_and_file():
    decomposed = unicodedata.normalize("NFD", "Grillé")
    save(f"audio/{decomposed}/a.wav", tone(500))
    Path("facts.csv").write_text("label,flies\ngrillé,yes\n")
    assert add(facts="facts.csv").notices == []
    add_table("file,label", "audio/Grillé/a.wav,Grillé")
    bank = eartest.open_bank("bank")
    assert [bank.thing(clip).flies for clip in bank.clips.values()] == [True]


def test_a_released_bank_with_a_decomposed_label_finds_its_facts():
    shutil.copytree(DATA / "formats" / "1" / "bank", "bank")
    index = Path("bank/clips.jsonl")
    index.write_text(index.read_text().replace('"label":"bat"', '"label":"be\\u0301te"'))
    Path("bank/things.csv").write_text("label,flies\nbéte,yes\n")
    bank = eartest.open_bank("bank")
    assert [bank.thing(c).flies for c in bank.clips.values() if c.id.startswith("bat-e6")] == [True]


def test_a_folder_that_holds_only_litter_is_empty():
    save("audio/bat/a.wav", tone(500))
    for folder in ("bank", "out"):
        Path(folder).mkdir()
        Path(folder, ".DS_Store").write_text("junk")
    assert add().clips == 1
    assert eartest.export(DATA / "formats" / "1" / "official", "out") == 8


@pytest.mark.parametrize("column", ["target", "page", "agent", "sender", "test", "speaker_id"])
def test_further_columns_are_allowed(column):
    save("a.wav", tone(500))
    assert add_table(f"file,label,{column}", "a.wav,bat,7").clips == 1


@pytest.mark.parametrize("column", ["langauge", "gendre", "kinds", "accemt"])
def test_a_misspelt_column_is_refused(column):
    with pytest.raises(EartestError, match=f"column '{column}'. Did you mean"):
        add_table(f"file,label,{column}", "a.wav,bat,7")


def test_a_table_keeps_its_owners_columns_and_form():
    for number, label in enumerate(("bat", "moth", "wasp")):
        save(f"{label}/{label}/a.wav", tone(500 + 50 * number))
    add("bat")
    lines = ["\ufeffMy things;;", "Label;Seen by;Name", 'Bat;"Zoë; Al";a bat', ";;", "# end;=1+1;"]
    Path("bank/things.csv").write_bytes("".join(f"{line}\r\n" for line in lines).encode())
    Path("facts.csv").write_text("label,flies\nbat,yes\n")
    add("moth")
    add("wasp", facts="facts.csv")
    assert Path("bank/things.csv").read_bytes().decode().split("\r\n") == [
        "\ufeffMy things;;",
        "Label;Seen by;Name;flies",
        'Bat;"Zoë; Al";a bat;yes',
        ";;;",
        "# end;=1+1;;",
        "moth;;;",
        "wasp;;;",
        "",
    ]


def test_the_tables_of_speakers_and_lines_keep_their_columns_too():
    for number in range(3):
        save(f"{number}.wav", tone(500 + 50 * number))
    add_table("file,speaker,text", "0.wav,ana,One.")
    Path("bank/speakers.csv").write_text("speaker,consent\nana,signed\n")
    Path("bank/lines.csv").write_text("text,written by\nOne.,Al\n")
    add_table("file,speaker,text,gender", "1.wav,ana,Two.,f")
    add_table("file,speaker,text", "2.wav,bo,Three.")
    ana, bo = rows_of("bank/speakers.csv")
    assert (ana["consent"], ana["gender"], bo["speaker"]) == ("signed", "woman", "bo")
    assert [row["written by"] for row in rows_of("bank/lines.csv")] == ["Al", "", ""]


def test_a_fact_that_is_overwritten_is_named():
    save("audio/bat/a.wav", tone(500))
    Path("facts.csv").write_text("label,flies\nbat,no\n")
    add(facts="facts.csv")
    Path("facts.csv").write_text("label,flies\nbat,yes\n")
    (notice,) = add(facts="facts.csv").notices
    assert notice.endswith("the flies of bat was no.")


def test_an_add_keeps_the_facts_of_one_that_overtakes_it(monkeypatch):
    save("slow/bat/a.wav", tone(500))
    save("quick/bat/a.wav", tone(600))
    Path("facts.csv").write_text("label,flies\nbat,yes\n")
    read_audio = adding.read_audio

    def read_after_the_other_add(path, **options):
        if path.parts[0] == "slow":
            add("quick", facts="facts.csv")
        return read_audio(path, **options)

    monkeypatch.setattr(adding, "read_audio", read_after_the_other_add)
    add("slow")
    bank = eartest.open_bank("bank")
    assert [bank.thing(clip).flies for clip in bank.clips.values()] == [True, True]


def test_adds_at_the_same_moment_take_turns():
    labels = ["bat", "moth", "wasp", "gnat"]
    together = threading.Barrier(len(labels))
    for number, label in enumerate(labels):
        save(f"{label}/{label}/a.wav", tone(500 + 50 * number))
        Path(f"{label}.csv").write_text(f"label,name\n{label},my {label}\n")

    def add_one(label):
        together.wait()
        return add(label, facts=f"{label}.csv").clips

    with ThreadPoolExecutor(len(labels)) as pool:
        assert list(pool.map(add_one, labels)) == [1] * len(labels)
    bank = eartest.open_bank("bank")
    names = {bank.thing(clip).name for clip in bank.clips.values()}
    assert names == {f"my {label}" for label in labels}
