"""Test whether an audio language model can reason about what it hears."""

import lazy_loader

# The names are listed in `__init__.pyi`. Loading them late lets the command line start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
