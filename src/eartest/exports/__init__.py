"""Writing datasets for other tools, with one file a format."""
