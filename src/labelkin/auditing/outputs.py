"""Which view writes the review sheet and the cleaned table, for each kind of label."""

import pandas as pd

from labelkin.findings import selection
from labelkin.io.formats import conll
from labelkin.io.reading import PathLike
from labelkin.io.writing import TABLE_SUFFIXES, check_outputs, write_table
from labelkin.views import cleaned, review, sheet
from labelkin.views.results import Results
from labelkin.views.structured import passages, relisted, retagged
from labelkin.views.structured.entities import EntityResults
from labelkin.views.structured.label_sets import SetResults


def write_sheet(results: Results, path: PathLike, suspects: int | None, spot_checks: int) -> None:
    if isinstance(results, EntityResults):
        check_outputs([(path, passages.SUFFIXES)], [])
        sheet.write_sheet(passages.review_sheet(results, suspects, spot_checks), path)
        return
    judged = results.data.labels, results.detection, results.findings
    chosen = selection.next_round(*judged, results.seed, suspects, spot_checks)
    sheet.write_sheet(review.review_sheet(results, *chosen), path)


def cleaned_suffixes(items: PathLike | None) -> tuple[str, ...]:
    """A CoNLL file is written back as one."""
    return conll.SUFFIXES if conll.is_conll(items) else TABLE_SUFFIXES


def cleaned_table(results: Results, apply_suggestions: bool) -> pd.DataFrame:
    if isinstance(results, EntityResults):
        return retagged.cleaned(results, apply_suggestions)
    if isinstance(results, SetResults):
        return relisted.cleaned(results, apply_suggestions)
    return cleaned.cleaned(results, apply_suggestions)


def write_cleaned(results: Results, path: PathLike, apply_suggestions: bool) -> int:
    """Gives the number of changes."""
    if isinstance(results, EntityResults):
        return retagged.write_cleaned(results, path, apply_suggestions)
    table = cleaned_table(results, apply_suggestions)
    write_table(table, path, results.sources.items.separator)
    return int((table.iloc[:, -1] != "").sum())
