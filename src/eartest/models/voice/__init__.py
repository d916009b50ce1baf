"""Voice agents, which are reached over a WebSocket."""
