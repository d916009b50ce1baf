"""Making one channel of several, without losing what is heard in them."""

import numpy as np
from numpy.typing import NDArray

_WINDOW_SECONDS = 0.25
# Channels cancel where their mean has under this share of the power that unrelated ones give.
_CANCELLED_SHARE = 0.25


def to_mono(channels: NDArray[np.float32], rate: int) -> NDArray[np.float32]:
    """The mean of the rows. Wherever they cancel, as in opposite phase, one row stands in."""
    if len(channels) == 1:
        return np.ravel(channels)
    mean: NDArray[np.float32] = channels.mean(axis=0)
    window = round(_WINDOW_SECONDS * rate)
    starts = np.arange(0, len(mean), window)
    # Each has a row for each window. Variance is power without any constant offset.
    powers = np.array([[row[at : at + window].var() for row in channels] for at in starts])
    power_of_mean = np.array([mean[at : at + window].var() for at in starts])
    power_if_unrelated = powers.mean(axis=1) / len(channels)
    cancels = power_of_mean < _CANCELLED_SHARE * power_if_unrelated
    if not cancels.any():
        return mean

    stand_in = channels[powers[cancels].sum(axis=0).argmax()]
    # It fades in and out over the neighbouring windows, so that the change makes no click.
    cancels_at_edge = np.r_[cancels, False] | np.r_[False, cancels]
    edges = np.r_[starts, len(mean)]
    share = np.interp(np.arange(len(mean)), edges, cancels_at_edge).astype(np.float32)
    return np.asarray(share * stand_in + (1 - share) * mean)
