"""Generated and official sets of items: make, store, render, export and audit them."""
