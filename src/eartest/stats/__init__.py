"""Intervals, tests and ranking: arrays go in, and numbers come out."""
