"""Speech recognisers, and the back end that has one write down a spoken reply."""
