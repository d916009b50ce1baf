"""Test whether an audio language model can reason about what it hears."""
