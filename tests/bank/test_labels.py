from dataclasses import replace

import pytest

from eartest.bank.accents import accent_named
from eartest.bank.facts import Facts, Thing
from eartest.bank.labels import LeftOut, Match, match_labels
from eartest.bank.store import BUNDLED
from eartest.tables import as_label, read_table

ESC50 = """
    dog rooster pig cow frog cat hen insects:flying_insect sheep crow
    rain sea_waves:sea crackling_fire:fire crickets chirping_birds:songbird water_drops:dripping
    wind pouring_water:pouring toilet_flush:toilet thunderstorm:thunder
    crying_baby:baby sneezing:sneeze clapping breathing coughing:cough footsteps laughing:laughter
    brushing_teeth:toothbrush snoring drinking_sipping:drinking
    door_wood_knock:knock mouse_click keyboard_typing:typing door_wood_creaks:door can_opening
    washing_machine vacuum_cleaner clock_alarm:alarm_clock clock_tick:clock
    glass_breaking:glass_break
    helicopter chainsaw siren car_horn engine train church_bells:church_bell airplane:aircraft
    fireworks hand_saw
"""
BROAD = LeftOut("only a broad class")
VAGUE = LeftOut("a class that does not say what is heard")
AMBIGUOUS = LeftOut("a class that could mean several of our labels")
SEVERAL = LeftOut("several sources")
BARK = "Bark,Dog,Domestic_animals_and_pets,Animal"


def sound(label):
    return Match(label, kind="sound", known=True)


def matched(bank, classes, *own_things):
    own = Facts(things={thing.label: thing for thing in own_things})
    return match_labels(bank.facts.extended_by(own), classes.split(","))


@pytest.fixture(scope="module")
def classes():
    columns = ["class", "comes_with", "only_with", "left_out"]
    rows = read_table(BUNDLED / "corpus_classes.csv", required=columns)
    return {row.label("class"): row for row in rows}


def test_every_class_of_esc50_has_a_label_of_its_own_with_facts(bank):
    labels = {entry.split(":")[0]: entry.split(":")[-1] for entry in ESC50.split()}
    assert len(set(labels.values())) == 50
    for name, label in labels.items():
        kind = "scene" if label in ("rain", "sea", "fire", "crickets") else "sound"
        assert matched(bank, name) == Match(label, kind, known=True)


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (BARK, sound("dog")),
        ("Growling,Dog,Domestic_animals_and_pets,Animal", sound("dog")),
        ("Electric_guitar,Guitar,Plucked_string_instrument,Musical_instrument", sound("guitar")),
        ("Trumpet,Brass_instrument,Musical_instrument,Music", sound("trumpet")),
        ("Brass_instrument,Musical_instrument,Music", sound("brass")),
        ("Fixed-wing_aircraft_and_airplane,Aircraft,Vehicle", sound("aircraft")),
        ("Car,Idling,Engine,Motor_vehicle_(road),Vehicle", sound("car")),
        ("Clapping,Hands,Human_group_actions", sound("clapping")),
        ("Giggle,Chuckle_and_chortle,Laughter,Human_voice", sound("laughter")),
        ("Crackle,Fire", Match("fire", kind="scene", known=True)),
        ("Tearing", Match("tearing", kind="sound", known=False)),
        (f"{BARK},Meow,Cat", SEVERAL),
        (f"{BARK},Speech,Human_voice", SEVERAL),
        (f"{BARK},Wild_animals", SEVERAL),
        ("Bird,Wild_animals,Animal", BROAD),
        ("Crackle", VAGUE),
        ("Tap", VAGUE),  # A finger's tap, where ours is a water tap.
        ("Sawing,Tools", AMBIGUOUS),
        ("Male_singing,Singing,Human_voice", LeftOut("speech or singing")),
        (" ", LeftOut("no label")),
    ],
)
def test_a_clip_of_fsd50k_is_kept_if_it_has_one_plain_source(bank, classes, expected):
    assert matched(bank, classes) == expected


@pytest.mark.parametrize("written", ["Chicken, rooster", "chicken and rooster "])
def test_a_class_may_be_spelt_as_audioset_spells_it(bank, written):
    assert match_labels(bank.facts, [written]) == sound("chicken")


def test_the_table_of_classes_is_whole(bank, classes):
    assert len(classes.keys() - {"street_music"}) == 200
    assert all(row.labels("comes_with") <= classes.keys() for row in classes.values())
    matches = [matched(bank, f"{name},{row.label('only_with')}") for name, row in classes.items()]
    kept = [match for match in matches if isinstance(match, Match)]
    # docs/evidence.md gives these figures.
    assert (len(kept), sum(match.known for match in kept)) == (135, 128)


def test_no_alias_has_two_owners(bank):
    aliases = [alias for thing in bank.facts.things.values() for alias in thing.aliases]
    assert len(aliases) == len(set(aliases))


def test_a_users_alias_comes_before_the_bundled_rules(bank):
    saw = Thing("saw", aliases=frozenset({"sawing", "hand_saw", "crying_baby"}))
    for classes in ("Sawing,Tools", "hand_saw", "crying_baby"):
        assert matched(bank, classes, saw) == sound("saw")
    assert matched(bank, "Sawing", saw, replace(saw, label="blade")) == AMBIGUOUS


def test_a_users_label_claims_a_class_only_if_it_has_facts_and_the_class_is_plain(bank):
    assert matched(bank, "truck", Thing("truck", kind="vehicle")) == sound("truck")
    assert matched(bank, "truck", Thing("truck")) == sound("heavy_vehicle")
    assert matched(bank, "Tick", Thing("tick", kind="animal")) == VAGUE


def test_a_users_audioset_column_claims_a_class(bank):
    paper = Thing("paper", audioset=frozenset({"Crumpling, crinkling"}))
    assert matched(bank, "Crumpling_and_crinkling", paper) == sound("paper")


def test_classes_still_lead_to_a_bundled_label_whose_row_is_replaced(bank):
    for classes in (BARK, "dog_bark"):
        assert matched(bank, classes, Thing("dog", kind="animal")) == sound("dog")


@pytest.mark.parametrize(
    ("broad", "narrow"),
    [
        ("chicken", "hen"),
        ("chicken", "rooster"),
        ("flying_insect", "mosquito"),
        ("aircraft", "airplane"),
        ("aircraft", "helicopter"),
        ("heavy_vehicle", "bus"),
        ("subway", "train"),
        ("boat", "ship"),
        ("phone", "telephone"),
        ("clapping", "applause"),
        ("crying", "baby"),
        ("power_tool", "power_saw"),
        ("bass_guitar", "guitar"),
        ("brass", "trumpet"),
        ("wind_instrument", "flute"),
        ("bowed_strings", "violin"),
    ],
)
def test_a_label_is_contrasted_with_nothing_that_an_overlapping_one_is_like(bank, broad, narrow):
    same = bank.facts.same
    alike = [label for label in bank.facts.things if same(narrow, label) is not False]
    assert [label for label in alike if same(broad, label) is False] == []


def test_a_label_is_not_contrasted_with_its_aliases(bank):
    assert bank.facts.same("baby", "crying_baby") is None
    assert bank.facts.same("crying_baby", "dog_bark") is False


@pytest.mark.parametrize(
    ("written", "accent"),
    [
        ("NorthernIrish", "Northern Irish"),
        ("NewZealand", "New Zealand"),
        ("English", "English"),
        ("England English", "English"),
        ("United States English", "American"),
        ("us", "American"),
        ("hongkong", "Hong Kong"),
        ("Indian", "South Asian"),
        ("India and South Asia (India, Pakistan, Sri Lanka)", "South Asian"),
        ("SouthAfrican", "Southern African"),
        ("United States English,England English", ""),
        ("Unknown", ""),
        ("", ""),
    ],
)
def test_accents_are_named_alike_in_every_corpus(written, accent):
    assert accent_named(written) == accent


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("British", "English", None),
        ("British", "Scottish", None),
        ("British", "Welsh", None),
        ("British", "Northern Irish", None),
        ("Irish", "Northern Irish", None),
        ("American", "Canadian", None),
        ("Australian", "New Zealand", None),
        ("Indian", "South Asian", None),
        ("English", "Scottish", None),
        ("American", "Scottish", False),
        ("American", "British", False),
    ],
)
def test_accents_that_overlap_are_not_contrasted(bank, first, second, same):
    assert bank.facts.same(as_label(first), as_label(second)) is same
