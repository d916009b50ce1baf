"""Whole jobs: run, then score, then report."""
