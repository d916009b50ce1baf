"""The `Model` interface and its back ends. `loading.py` lists the back ends."""
