"""Datasets whose items are recipes: their folders, their facets and the editions."""
