"""Pages on which people listen to items and review replies."""
