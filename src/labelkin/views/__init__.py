"""Results as people and other programs want them: tables, a summary, a report, a sheet."""
