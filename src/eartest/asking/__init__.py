"""The loop that keeps a model busy, its pace and its stop rules. It knows nothing of folders."""
