"""Real data that every install has: SciPy's public functions, labelled by subpackage."""

import inspect
import re
import warnings
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import pandas as pd

SUBPACKAGES = (
    "fft integrate interpolate linalg ndimage optimize signal sparse spatial.distance special stats"
)
_SEE_ALSO = re.compile(r"^See Also\n-+\n(.*?)(?=^\S[^\n]*\n-{3}|\Z)", re.DOTALL | re.MULTILINE)


def tables() -> dict[str, pd.DataFrame]:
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
