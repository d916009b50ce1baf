import numpy as np
import pytest

from eartest.datasets.audit.cues import Measure
from eartest.datasets.audit.shortcuts import guess_across, guess_within
from eartest.datasets.audit.views import Sample


@pytest.mark.slow
def test_the_four_cues_together_find_what_one_of_them_finds(full):
    """One figure tells only together with the question, and the rest are noise."""
    items = [item for item in full if item.template == "atd_0"][:160]
    changes = sorted({item.slots["change"] for item in items})

    def sample(seed):
        random, measures = np.random.default_rng(seed), {}
        for item in items:
            cues = {cue: random.normal(size=30) for cue in ("timing", "level", "noise_floor")}
            tell = (item.answer == "yes") == (item.slots["change"] in changes[::2])
            measures[item.id] = Measure(1, -20, cues | {"copies": np.array([float(tell)])})
        return Sample(full, items, measures)

    for guesses in (guess_within(sample(0)), guess_across(sample(1), sample(0))):
        assert min(guesses["copies"].accuracy, guesses["waveform"].accuracy) > 0.9
