"""Audits of sets of labels and of entities, as tables, a report, a sheet and a cleaned file."""
