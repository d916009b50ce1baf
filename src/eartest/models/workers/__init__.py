"""Scripts that run in a model's own Python, and eartest's side of talking to any worker.

`serving.py` and the `*_worker.py` scripts cannot import eartest, and they must run on Python 3.10.
"""
