"""Chat models on a server that speaks OpenAI's format, and how such servers fail."""
