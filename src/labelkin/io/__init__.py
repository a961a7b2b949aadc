"""Files to tables and back, and other programs' formats. Nothing here knows of audits."""
