"""Spoil some real labels on purpose, audit them, and review them until they are certified.

The data is something that every install has: SciPy's public functions, labelled by subpackage. The
demo knows the true labels, so its reviewer is simulated: it copies them into each sheet.
"""

import inspect
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from labelkin.auditing import Audit, audit
from labelkin.errors import log, quietly
from labelkin.io.outputs import prepare_folder
from labelkin.io.writing import write_folder, write_table
from labelkin.noise import ncar
from labelkin.tasks.dataset import Dataset

SPOILED, TARGET = 0.1, 0.05
TRUTH, FIRST_REPORT, REPORT = "spoiled.csv", "first-report.html", "report.html"
FILES = (TRUTH, "items.csv", "links.csv", "attributes.csv", "findings.csv", "cleaned.csv")

SUBPACKAGES = (
    "fft integrate interpolate linalg ndimage optimize signal sparse spatial.distance special stats"
)
_SEE_ALSO = re.compile(r"^See Also\n-+\n(.*?)(?=^\S[^\n]*\n-{3}|\Z)", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Demo:
    """What the demo found, and what was true.

    Attributes:
        first: The audit before any review.
        spoiled: How many labels were spoiled.
        caught: How many of those are among as many top suspects.
        caught_without_context: The same for an audit of the text alone.
        sheets: The filled review sheets.
        last: The audit after all of them, which holds the certificate.
        left: How many labels of the cleaned table are in fact wrong.
    """

    first: Audit
    spoiled: int
    caught: int
    caught_without_context: int
    sheets: list[Path]
    last: Audit
    left: int


def run(folder: Path, seed: int = 0) -> Demo:
    """Run the demo, and leave its inputs, sheets, reports and cleaned table in `folder`."""
    prepare_folder(folder, [*FILES, FIRST_REPORT, REPORT], [])
    log.info("Reading SciPy's docstrings")
    tables = scipy_tables()
    items = tables["items"]
    given, truth = ncar(items["label"], SPOILED, seed=seed), items.set_index("id")["label"]
    spoiled = items.loc[given != items["label"], ["id", "label"]]
    write_table(spoiled, folder / TRUTH, sources=[])
    paths = write_folder(folder, tables | {"items": items.assign(label=given)}, None, [])

    def audited(sheets: list[Path]) -> Audit:
        links, attributes = paths["links"], paths["attributes"]
        data = Dataset(
            paths["items"], text="text", links=links, attributes=attributes, reviewed=sheets
        )
        return audit(data, target=TARGET, seed=seed)

    def caught(result: Audit) -> int:
        return int(result.findings["id"].head(len(spoiled)).isin(spoiled["id"]).sum())

    sheets: list[Path] = []
    with quietly():
        plain = audit(Dataset(paths["items"], text="text"), seed=seed)
        first = last = audited(sheets)
        while last.certificate is not None and not last.certificate.met:
            sheets.append(folder / f"review-{len(sheets) + 1}.csv")
            last.to_sheet(sheets[-1])
            _fill_in(sheets[-1], truth)
            last = audited(sheets)
    write_table(first.findings.reset_index(drop=True), folder / "findings.csv", sources=[])
    first.to_html(folder / FIRST_REPORT)
    last.to_html(folder / REPORT)
    last.to_cleaned(folder / "cleaned.csv")
    left = int((last.cleaned()["label"].to_numpy() != truth.to_numpy()).sum())
    return Demo(first, len(spoiled), caught(first), caught(plain), sheets, last, left)


def _fill_in(sheet: Path, truth: pd.Series) -> None:
    rows = pd.read_csv(sheet, dtype=str, keep_default_na=False)
    write_table(rows.assign(verdict=rows["id"].map(truth)), sheet, sources=[])


def scipy_tables() -> dict[str, pd.DataFrame]:
    """`items` (id, label, text), `links` from "See Also" and `attributes` from parameter names."""
    found: dict[str, tuple[str, Any]] = {}
    for label, name, function in _functions():
        found.setdefault(name, (label, function))
    items, links, attributes = [], [], []
    for name, (label, function) in found.items():
        manual = inspect.getdoc(function) or ""
        items.append((name, label, _first_paragraph(name, manual)))
        links += [(name, other) for other in _see_also(manual) if other in found and other != name]
        attributes += [(name, parameter) for parameter in _parameters(function)]
    return {
        "items": pd.DataFrame(items, columns=["id", "label", "text"]),
        "links": pd.DataFrame(links, columns=["source", "target"]).drop_duplicates(),
        "attributes": pd.DataFrame(attributes, columns=["id", "attribute"]),
    }


def _functions() -> Iterator[tuple[str, str, Any]]:
    for subpackage in SUBPACKAGES.split():
        module = import_module(f"scipy.{subpackage}")
        for name in sorted(module.__all__):
            with warnings.catch_warnings(action="ignore"):  # some names are deprecated
                function = getattr(module, name)
            if callable(function) and not inspect.isclass(function) and function.__doc__:
                yield subpackage.partition(".")[0], name, function


def _first_paragraph(name: str, manual: str) -> str:
    """The first that is prose: a compiled function's manual opens with its signature."""
    paragraphs = (" ".join(paragraph.split()) for paragraph in manual.split("\n\n"))
    return next((text for text in paragraphs if not re.match(r"\w+\(.*\)$", text)), name)


def _see_also(manual: str) -> list[str]:
    section = _SEE_ALSO.search(manual)
    entries = re.sub(r":\w+:|`", "", section[1] if section else "").splitlines()
    names = ",".join(entry.partition(":")[0] for entry in entries if not entry.startswith(" "))
    return [name.strip().rpartition(".")[2] for name in names.split(",") if "numpy" not in name]


def _parameters(function: Any) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except ValueError:  # compiled functions may have none to show
        return []
