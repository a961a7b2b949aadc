from labelkin.findings.issues import MEANINGS, Issue, Issues

__all__ = ["MEANINGS", "Issue", "Issues"]
