"""Fills a bank: add recordings, synthesise speech and check it."""
