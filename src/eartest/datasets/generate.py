"""The released name of `eartest.generation.generate`."""

from eartest.generation.generate import generate as generate
