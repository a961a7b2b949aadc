"""Other programs' and data sets' formats, each read into plain tables."""
