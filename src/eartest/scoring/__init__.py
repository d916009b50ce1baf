"""Turns stored replies into numbers. Nothing here calls the model under test."""
