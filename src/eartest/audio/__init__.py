"""Arrays only: read, write, level, change and mix."""
