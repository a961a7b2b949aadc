"""What spot checks prove, as array code that knows nothing of files or kinds of label.

`draws` makes and records spot checks. `betting` turns them into bounds that hold at every look,
`certificate` states those bounds, and `planning` chooses the next reviews. `means` gives an
interval for any other figure. A model's scores may steer all this, and none of it trusts them.
"""
