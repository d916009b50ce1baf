"""Datasets of finished audio: the official layout, Parquet and the hub."""
