"""Shows scores to people."""
