"""Other programs' formats, one to a module.

To read another labelling tool's export, add a module with a function `read`, as described in
`exports`, and name it in `reading.EXPORTS`.
"""
