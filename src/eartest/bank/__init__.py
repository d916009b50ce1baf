"""Short clips and the facts about them."""
