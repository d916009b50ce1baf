"""The released name of `eartest.models.interface`."""

from eartest.models.interface import *  # noqa: F403
from eartest.models.plain import as_backend as as_backend
