import numpy as np
import pytest
from scipy.stats import binom

from eartest.datasets.subsets import select
from eartest.scoring.metrics import measure
from eartest.scoring.outcomes import MISSING, RIGHT, WRONG, Outcomes
from eartest.stats.discrimination import auc, d_prime
from eartest.stats.intervals import Variance, paired_difference, share_interval


def assert_no_worse(better, worse):
    assert (np.array(better) >= np.array(worse) - 1e-8).all()


@pytest.mark.parametrize("size", [1, 2, 4])
def test_forty_of_forty_has_a_better_bound_than_thirty_nine(size):
    families = np.arange(40) // size
    perfect, nearly = (share_interval(np.arange(40) < n, np.ones(40), families) for n in (40, 39))
    assert nearly[0] < perfect[0] < nearly[1] < perfect[1] == 1


def test_one_more_right_reply_lowers_neither_end_whatever_the_families():
    random = np.random.default_rng(0)
    for _ in range(300):
        sizes = random.choice(random.choice([1, 2, 4, 30], 2), random.choice([2, 3, 10, 200]))
        families = np.repeat(np.arange(len(sizes)), sizes)
        tries = random.integers(1, random.choice([2, 6]), len(families))
        hits = random.binomial(tries, random.choice([0, 0.05, 0.5, 0.95, 1]))
        changed = random.integers(len(hits))
        hits[changed] = max(hits[changed], 1)
        better = share_interval(hits, tries, families)
        assert better[0] <= hits.sum() / tries.sum() <= better[1] > better[0]
        hits[changed] -= 1
        assert_no_worse(better, share_interval(hits, tries, families))


@pytest.mark.parametrize("repeats", [1, 3])
def test_bounds_rise_with_every_reply_put_right_in_each_task(small, repeats):
    outcomes = Outcomes(select(small.items, limit=72), repeats, [])
    outcomes.facets, random = {}, np.random.default_rng(repeats)
    outcomes.grid[:] = np.where(random.random(outcomes.grid.shape) < 0.8, RIGHT, WRONG)
    outcomes.grid[5, 0] = MISSING
    tasks = outcomes.rows_by("task")
    for row, repeat in random.permutation(np.argwhere(outcomes.grid == WRONG)):
        groups = (tasks[outcomes.items[row].task], np.arange(72))
        before = [measure(outcomes, rows).ci95 for rows in groups]
        outcomes.grid[row, repeat] = RIGHT
        assert_no_worse([measure(outcomes, rows).ci95 for rows in groups], before)


@pytest.mark.parametrize("pairs", [3, 20, 100])
def test_twins_answered_alike_get_an_interval_that_covers(pairs):
    """The exact chance, for a model that tells some pairs apart and gives the rest one answer."""
    intervals = [
        share_interval(1 + (np.arange(pairs) < told), np.full(pairs, 2), np.arange(pairs))
        for told in range(pairs + 1)
    ]
    assert intervals[0][0] < 0.5 < intervals[0][1]
    for share in (0.01, 0.05, 0.2, 0.6):
        covers = [low <= 0.5 + share / 2 <= high for low, high in intervals]
        assert binom.pmf(np.flatnonzero(covers), pairs, share).sum() >= 0.945


@pytest.mark.parametrize(
    "p_yes", [[0.9, 0.8, 0.3, 0.2], [0.5] * 4, [0.9, 0.9, 0.1, 0.1], [0.9, 0.1, 0.8, 0.2]]
)
def test_auc_from_two_families_says_little(p_yes):
    labels, families = np.array([True, False] * 2), np.array([0, 0, 1, 1])
    low, high = auc(np.array(p_yes)[:, None], labels, families).ci95
    assert high - low > 0.8


def test_d_prime_of_twins_answered_alike_has_a_width():
    labels, says_yes = np.arange(40) % 2 == 0, np.arange(40) < 20
    right = (labels == says_yes).astype(float)
    low, high = d_prime(right, 1 - right, labels, np.arange(40) // 2).ci95
    assert low < -0.2 < 0.2 < high


def test_a_variance_from_few_sources_keeps_its_own_t_quantile():
    sums, counts = np.tile([-2.0, 2.0], 200), np.full(400, 2.0)
    further = [Variance(0.03**2, units=3)]
    low, high = paired_difference(sums, counts, further).ci95
    assert high > np.hypot(1.96 * 0.05, 4.3 * 0.03)
    assert paired_difference(sums, counts, further, null=low).p_value == pytest.approx(0.05)
