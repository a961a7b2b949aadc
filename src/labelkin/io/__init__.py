"""Files to tables and back, and other programs' formats. Nothing here knows of audits.

`reading` turns any input into a `table.Table`: first by the kind of file (`delimited`, `records`,
`workbook`, `columnar`), and then by the marks of the tool that exported it (`formats`). A table
reads its cells through `cells`, `values` and `lists`. `writing` writes tables, and every file that
labelkin writes goes through `outputs`.
"""
