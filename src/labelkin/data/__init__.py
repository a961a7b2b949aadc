"""Check and encode the user's input, once.

`arguments` reads the user's files and frames into `sources`, with `layouts` for tables that are not
yet a row an item. `encode` turns those into the integer-coded arrays of `encoded`, which are all
that the floors above compute with. It draws on `classes`, `content`, `context` and `reviews`.
"""
