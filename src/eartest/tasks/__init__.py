"""The nine tasks: their templates, candidate evidence and rules."""
