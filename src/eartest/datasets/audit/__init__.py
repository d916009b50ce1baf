"""Checks a dataset for defective items and for shortcuts."""
