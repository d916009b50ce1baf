"""Settings under which a Ray cluster in a test talks to nothing but loopback."""


def keep_on_loopback(monkeypatch):
    """Call this before importing Ray."""
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # Even without a dashboard or statistics, this process asks the clouds' metadata addresses.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
