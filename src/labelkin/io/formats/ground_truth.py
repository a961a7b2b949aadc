"""Output manifests of SageMaker Ground Truth, known by `source` or `source-ref` beside a job.

A job named `topic` leaves a code under `topic`, and what the code means under `topic-metadata`.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from labelkin.errors import InputError
from labelkin.io.formats import exports
from labelkin.io.formats.exports import Record
from labelkin.io.table import Table
from labelkin.wording import quote

_ABOUT = "-metadata"


def read(table: Table, wanted: Sequence[str], are_items: bool) -> Table | None:
    """A row for each item with the job's label, or None if the table is no output manifest."""
    jobs = [name.removesuffix(_ABOUT) for name in table.columns if name.endswith(_ABOUT)]
    if not jobs or not {"source", "source-ref"} & set(table.columns) or table.separator:
        return None
    job, records = exports.choose_answer(table, jobs, wanted), exports.records_of(table)
    added = {*jobs, *(name + _ABOUT for name in jobs), *(f"{name}-ref" for name in jobs)}
    rows, codes = {}, dict[str, int]()
    for number, record in records.items():
        try:
            label = _label(record, job, codes)
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
            raise InputError(
                f"{table.name}, row {number}: {quote(job)} is not the result of a job that "
                "classifies items or tags entities in text."
            ) from None
        rows[number] = {key: record[key] for key in record if key not in added} | {"label": label}
    own_row = {number: [number] for number in records}
    return exports.common_table(
        table,
        rows,
        aliases={job: "label", "text": "source"},
        bookkeeping=["source-ref"] * ("source-ref" in table.columns),
        as_records=exports.WayBack(table, own_row, "label", partial(_relabel, job, codes)),
    )


def _label(record: Record, job: str, codes: dict[str, int]) -> Any:
    """The class, classes or entities of one record. The codes that it shows go into `codes`."""
    about = record.get(job + _ABOUT) or {}
    if not about or "failure-reason" in about:
        return None
    result = record[job]
    if isinstance(result, dict):
        return list(result["annotations"]["entities"])
    if isinstance(result, list):
        named = {about["class-map"][str(code)]: int(code) for code in result}
    else:
        named = {about["class-name"]: int(result)}
    codes.update(named)
    return exports.as_cell(list(named))


def _relabel(job: str, codes: dict[str, int], records: list[Record], new: list[Any]) -> None:
    """The workers' confidence was in the old answer, so it goes."""
    (record,) = records
    about, result = record.setdefault(job + _ABOUT, {}), record.get(job)
    for key in ("confidence", "confidence-map", "entities", "failure-reason"):
        about.pop(key, None)
    if isinstance(result, dict):
        result["annotations"]["entities"] = new
        return
    own = {codes.setdefault(str(name), max(codes.values(), default=-1) + 1): name for name in new}
    if not own:
        record.pop(job, None)
        del record[job + _ABOUT]
    elif isinstance(result, list) or len(own) > 1:
        record[job], about["class-map"] = list(own), {str(code): own[code] for code in own}
    else:
        ((record[job], about["class-name"]),) = own.items()
