"""Speech recognisers, and the back ends that put one before or after a model."""
