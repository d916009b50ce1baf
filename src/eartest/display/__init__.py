"""Tables as data, and their forms for a terminal, a page, a spreadsheet and a paper."""
