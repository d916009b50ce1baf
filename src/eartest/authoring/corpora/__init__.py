"""Filling a bank from public corpora, as they are published. Each has a file that reads it."""
