"""Spoil some real labels on purpose, and see how many an audit catches."""

from dataclasses import dataclass
from pathlib import Path

from labelkin.auditing import Audit, audit
from labelkin.data.dataset import Dataset
from labelkin.errors import InputError, log, quietly
from labelkin.experiments import scipy_functions
from labelkin.io.outputs import prepare_folder
from labelkin.io.writing import write_folder, write_table
from labelkin.noise import ncar

SPOILED = 0.1
MARK = "spoiled.csv"


@dataclass(frozen=True)
class Demo:
    """`caught` counts spoiled labels among as many top suspects as there are spoiled labels."""

    audit: Audit
    spoiled: int
    caught: int
    caught_without_context: int


def run(folder: Path, seed: int = 0) -> Demo:
    """Write the input files and the findings and the report into `folder`."""
    _claim(folder)
    log.info("Reading SciPy's docstrings")
    tables = scipy_functions.tables()
    items = tables["items"]
    given = ncar(items["label"], SPOILED, seed=seed)
    spoiled = items.loc[given != items["label"], ["id", "label"]]
    write_table(spoiled, folder / MARK, sources=[])
    tables["items"] = items.assign(label=given)
    paths = write_folder(folder, tables, None, [])

    def caught(result: Audit) -> int:
        return int(result.findings["id"].head(len(spoiled)).isin(spoiled["id"]).sum())

    data = Dataset(
        paths["items"], text="text", links=paths["links"], attributes=paths["attributes"]
    )
    full = audit(data, seed=seed)
    with quietly():
        plain = audit(Dataset(paths["items"], text="text"), seed=seed)
    write_table(full.findings, folder / "findings.csv", sources=[])
    full.to_html(folder / "report.html")
    return Demo(full, len(spoiled), caught(full), caught(plain))


def _claim(folder: Path) -> None:
    """Make the folder. One that holds other files than an earlier demo's is left alone."""
    prepare_folder(folder, [MARK], [])
    if any(folder.iterdir()) and not (folder / MARK).exists():
        raise InputError(f"{folder} is not empty. Give the demo a folder of its own with --out.")
