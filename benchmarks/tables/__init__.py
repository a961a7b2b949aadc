"""A module for each table, whose `TABLE` has its title, its caption and the way to its rows."""

DEFAULT = [
    "plain_tables",
    "short_texts",
    "real_errors",
    "consistent_errors",
    "well_kept",
    "linked",
    "media",
    "rounds",
    "campaigns",
    "structured",
    "issues",
    "robust",
    "gain",
    "speed",
    "project",
    "embedding",
    "extraction",
]
ON_REQUEST = ["many_classes", "ten_million", "parts", "readings", "own_data"]
