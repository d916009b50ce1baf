"""The released name of `eartest.models.interface`."""

from eartest.models.interface import *  # noqa: F403
