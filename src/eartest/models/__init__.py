"""The `Model` interface and its back ends. `names.py` lists the back ends."""
