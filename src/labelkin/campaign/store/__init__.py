"""A labelling campaign on disk. It stores events, and derives everything else from them."""
