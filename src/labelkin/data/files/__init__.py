"""Files as people save them, in and out. Nothing here knows what a column means."""
