"""From start to finish: run, then score, then report."""
