"""Rare languages, tables as other programs save them, and files that are too long."""

import csv
from pathlib import Path

import numpy as np
import pytest
import soundfile
from corpus_trees import COMMON_VOICE_PEOPLE, common_voice, esc50

import eartest
from eartest.authoring.corpora.commonvoice import LAYOUT
from eartest.languages import language_named, language_with_code
from eartest.tables import as_label

SENTENCES = ['"Stop," she said.', '"All of it"', "Plain words."]


@pytest.mark.slow
def test_a_locale_is_a_code_and_never_a_name():
    named = {"tay": "atayal", "th": "thai", "tui": "tupuri", "dag": "dagbani", "tok": "toki_pona"}
    locales = [*named, "mau", "cnh", "mhr", "mrj"]
    voices = [voice for people in COMMON_VOICE_PEOPLE.values() for voice in people]
    people = {locale: [voice] for locale, voice in zip(locales, voices, strict=False)}
    assert len(people) == len(locales)
    assert eartest.import_corpus("bank", common_voice(".", people, utterances=1)).left_out == []
    bank = eartest.open_bank("bank")
    spoken = {
        clip.source.split("_")[2]: bank.speaker(clip).language
        for clip in bank.of_kind("speech")
        if bank.is_own(clip)
    }
    assert named.items() <= spoken.items()
    assert len(set(spoken.values())) == len(locales)
    assert bank.facts.unknown_languages() == []
    assert bank.facts.same("atayal", "thai") is False
    assert bank.facts.same(spoken["mhr"], spoken["mrj"]) is None
    assert language_named("tay") is None


@pytest.mark.slow
def test_every_code_of_the_standard_has_a_name_that_a_bank_reads_back():
    from langcodes.registry_parser import parse_registry

    codes = (entry["Subtag"] for entry in parse_registry() if entry["Type"] == "language")
    names = {code: language_with_code(code) for code in codes if code.isalpha()}
    assert [code for code, name in names.items() if not name] == ["mis", "mul", "und", "zxx"]
    assert [n for n in filter(None, names.values()) if language_named(as_label(n)) != n] == []


@pytest.mark.parametrize(
    "dialect",
    [
        {"quoting": csv.QUOTE_ALL},
        {"quoting": csv.QUOTE_NONNUMERIC},
        {"quoting": csv.QUOTE_MINIMAL},
        {"quoting": csv.QUOTE_NONNUMERIC, "doublequote": False, "escapechar": "\\"},
    ],
)
def test_a_quoted_common_voice_table_is_read(dialect):
    with Path("validated.tsv").open("w", newline="") as file:
        table = csv.writer(file, delimiter="\t", **dialect)
        table.writerow(["client_id", "path", "sentence", "up_votes", "age", "gender", "locale"])
        table.writerows(["a", "one.mp3", text, 2, "", "male", "fr"] for text in SENTENCES)
    read = [(e.name, e.text, e.speaker.gender, e.speaker.language) for e in LAYOUT.read(Path())]
    assert read == [("one.mp3", text, "man", "french") for text in SENTENCES]


@pytest.mark.slow
@pytest.mark.parametrize("dry_run", [True, False])
def test_a_long_file_is_too_long_and_not_damaged(dry_run):
    root = esc50(".", takes=1, classes={name: name for name in ("dog", "cat", "cow")})
    longer, longest_allowed, _ = sorted(root.glob("audio/*.wav"))
    noise = np.random.default_rng(0).normal(0, 0.1, 61 * 8000)
    soundfile.write(longer, noise, 8000)
    soundfile.write(longest_allowed, noise[8000:], 8000)
    imported = eartest.import_corpus("bank", root, dry_run=dry_run)
    assert [(each.reason, each.example) for each in imported.left_out] == [
        ("too long: a file of over 60 s", longer.name)
    ]
