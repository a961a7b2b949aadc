"""Other programs' formats, one to a module.

To read another one, add a module with a function `read`, and name it in one of the tables at the
top of `labelkin.io.reading`. `exports` has what the labelling tools share, and `corpus` what the
formats of named entities share.
"""
