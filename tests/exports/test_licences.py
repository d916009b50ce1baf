import json
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import written_set

import eartest
from eartest.datasets.licences import licensing_of

COMMON_VOICE = "CC0-1.0 AND LicenseRef-No-Rehosting"
NON_COMMERCIAL, NO_REHOSTING = "non-commercial use only", "may not be re-hosted"
CONFLICT, UNKNOWN = "No one licence satisfies both", "Check its terms"


@pytest.mark.parametrize(
    ("licences", "whole", "warned"),
    [
        (["CC0-1.0", "public domain"], "CC0-1.0", []),
        (["CC0-1.0", "CC-BY-3.0", "CC-BY-4.0", "MIT"], "CC-BY-4.0", []),
        (["cc by 4.0", "CC-BY-SA-3.0"], "CC-BY-SA-4.0", []),
        (["CC-BY-SA-1.0"], "other", []),
        (["ODC-By-1.0", "CC-BY-SA-4.0"], "other", []),
        (["CC-BY-NC-3.0", "CC-BY-4.0"], "CC-BY-NC-4.0", [NON_COMMERCIAL]),
        (["https://creativecommons.org/licenses/by-nc/4.0/"], "CC-BY-NC-4.0", [NON_COMMERCIAL]),
        (["CC BY-NC-SA 4.0", "CC0"], "CC-BY-NC-SA-4.0", [NON_COMMERCIAL]),
        (["CC-BY-NC-3.0", "CC-BY-SA-4.0"], "other", [NON_COMMERCIAL, CONFLICT]),
        (["LicenseRef-Sampling-Plus-1.0"], "other", [NON_COMMERCIAL]),
        ([COMMON_VOICE, "CC-BY-SA-4.0"], "other", [NO_REHOSTING]),
        (["CC0-1.0 and licenseref-no-rehosting"], "other", [NO_REHOSTING]),
        (["CC-BY-ND-4.0"], "other", ["may not be shared once it is mixed"]),
        (["", "CC0-1.0"], "other", ["(none stated)"]),
        (["MIT internal"], "other", [UNKNOWN]),
        (["Research, noncommercial"], "other", [NON_COMMERCIAL, UNKNOWN]),
    ],
)
def test_what_licences_come_to(licences, whole, warned):
    licensing = licensing_of(licences)
    assert licensing.licence == whole
    for part, warning in zip(warned, licensing.warnings, strict=True):
        assert part in warning


def test_all_the_bundled_audio_may_be_shared(bank):
    assert licensing_of(clip.licence for clip in bank.clips.values()) == ("CC-BY-SA-4.0", [])


def with_tunes_under(licence, bank):
    clips = {
        name: replace(clip, licence=licence) if clip.kind == "tune" else clip
        for name, clip in bank.clips.items()
    }
    changed = eartest.Bank(clips, bank.facts, bank.folders)
    return eartest.generate("set", bank=changed, only=["atd_0", "sr_7"], per_task=2)


@pytest.mark.parametrize(
    ("licence", "form", "warned"),
    [("CC-BY-NC-3.0", "art", NON_COMMERCIAL), (COMMON_VOICE, "parquet", NO_REHOSTING)],
)
def test_a_restriction_follows_the_clips_through_every_copy(licence, form, warned, bank, cli):
    with_tunes_under(licence, bank)
    assert json.loads(Path("set/dataset.json").read_text())["licence"] == "other"
    for source, out in (("set", "first"), ("first", "second")):
        code, _, error = cli("export", source, out, "--format", form)
        card = Path(out, "README.md").read_text()
        assert (code, warned in error, warned in card) == (0, True, True)
        assert "license: other\n" in card
        assert licence in Path(out, "credits.csv").read_text()
        assert "Warning" not in cli("export", source, f"{out}-sr", "--task", "sr")[2]
        assert "license: cc-by-sa-4.0\n" in Path(f"{out}-sr/README.md").read_text()


def test_a_licence_is_plain_text_in_the_card(bank):
    dataset = with_tunes_under("<b>ours</b>\n# [x](y)", bank)
    with pytest.warns(UserWarning, match=UNKNOWN):
        eartest.export(dataset, "out", tasks=["atd"])
    assert r"\<b\>ours\</b\> # \[x\](y)" in Path("out/README.md").read_text()


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_dataset_of_your_own_may_state_its_licences():
    first, *rest = written_set("mine")
    eartest.export("mine", "unstated")
    card = Path("unstated/README.md").read_text()
    assert ("license: other\n" in card, "Christop" in card) == (True, False)
    stated = [first | {"License": "CC-BY-NC-4.0"}, *(r | {"licence": "CC0-1.0"} for r in rest)]
    Path("mine/metadata.json").write_text(json.dumps(stated))
    with pytest.warns(UserWarning, match=NON_COMMERCIAL):
        eartest.export("mine", "stated")
    assert "license: cc-by-nc-4.0\n" in Path("stated/README.md").read_text()
