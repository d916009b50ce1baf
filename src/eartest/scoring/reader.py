"""The released name of `eartest.reader`."""

from eartest.reader import *  # noqa: F403
