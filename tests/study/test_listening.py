"""Which block a listener gets, and how often they may play a clip."""

import math
from pathlib import Path

import pytest
from helpers import DATA, read_lines

import eartest
from eartest.study.coverage import Progress, neediest_block
from eartest.study.design import Study, playlist
from eartest.study.listening import ListeningTest


def ids_of(tested, study, block):
    return {item.id for item in playlist(tested, study, block, "")}


def eight_items(**settings):
    dataset = eartest.open_dataset(DATA / "formats" / "1" / "official")
    return ListeningTest(dataset, Study(practice=0, **settings), Path("people"))


@pytest.mark.parametrize("finishing", [True, False], ids=["in turn", "together"])
def test_the_fewest_listeners_cover_the_set_wherever_the_first_began(small, finishing):
    tested = small.items[:23]
    for blocks in range(1, 9):
        for overlap in range(1, 5):
            study = Study(blocks=blocks, overlap=overlap)
            for block in range(blocks):
                listeners, covered = [], set()
                for _ in range(math.ceil(blocks / overlap)):
                    ids = ids_of(tested, study, block)
                    covered |= ids
                    listeners.append(Progress(block, ids if finishing else set(), 0.5))
                    block = neediest_block(tested, study, listeners)
                assert len(covered) == len(tested), study


@pytest.mark.slow
def test_three_listeners_cover_six_blocks_and_six_take_one_each():
    test = eight_items(blocks=6)
    with test.running():
        for count in range(1, 7):
            code = test.enrol()
            for position in range(test.state(code)["total"]):
                test.answer(code, position, "yes" if count <= 3 else "no", 1)
            if count == 3:
                assert eartest.score("people").overall.coverage == 1
    assert [line["block"] for line in read_lines("people/listeners.jsonl")] == [1, 3, 5, 2, 4, 6]
    agreement = eartest.score("people").listening.agreement
    assert (sum(pair.n for pair in agreement), {pair.share for pair in agreement}) == (8, {0})


def test_a_restart_between_listeners_does_not_crowd_them():
    for _ in range(3):
        test = eight_items(blocks=6)
        with test.running():
            test.enrol()
    assert [line["block"] for line in read_lines("people/listeners.jsonl")] == [1, 3, 5]


def test_an_unheard_block_comes_before_the_rest_of_an_abandoned_one(small):
    tested, study = small.items[:24], Study(blocks=3, overlap=1)
    most = set(sorted(ids_of(tested, study, 1))[1:])
    listeners = [Progress(0, ids_of(tested, study, 0), 0), Progress(1, most, 0)]
    assert neediest_block(tested, study, listeners) == 2
    listeners += [Progress(2, ids_of(tested, study, 2), 0), Progress(1, most, 0)]
    assert neediest_block(tested, study, listeners) == 1


def test_started_plays_and_their_tickets_outlive_a_restart():
    test = eight_items(replays=1)
    with test.running():
        code = test.enrol()
        assert [test.start_play(code, 0, 7), test.start_play(code, 1, 8)] == [True, False]
    test = eight_items(replays=1)
    with test.running():
        granted = [test.start_play(code, 0, ticket) for ticket in (7, 8, 9, None, 8)]
        assert granted == [True, True, False, False, True]
        test.answer(code, 0, "yes", 1)
    assert read_lines("people/replies.jsonl")[0]["plays"] == 2
