"""Makes a dataset from a bank: draws twins from the templates, and lays them out as recipes."""
