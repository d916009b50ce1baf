"""Asks a model the items of a dataset and stores its raw replies."""
