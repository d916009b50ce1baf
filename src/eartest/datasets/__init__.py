"""Opens, mixes, exports and audits datasets. The package `generation` makes them."""
