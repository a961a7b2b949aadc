"""One run of the benchmarks: the sets that it finds, and the results that it keeps."""

import inspect
import sys
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import joblib
import numpy as np
import pandas as pd
import scipy.sparse as sp

import labelkin
from benchmarks import machine
from benchmarks.sets import Set

T = TypeVar("T")


class Run:
    def __init__(self, folder: Path, out: Path) -> None:
        self.folder, self.out = folder, out
        self.skipped: list[str] = []
        (out / "kept").mkdir(parents=True, exist_ok=True)

    def has(self, name: str) -> bool:
        """Whether the data folder holds this path. If not, the table gets a note."""
        if not (found := (self.folder / name).exists()):
            self.skipped.append(f"{name} is not in the data folder")
        return found

    def can_import(self, *modules: str) -> bool:
        absent = [name for name in modules if find_spec(name) is None]
        self.skipped += [f"{name} is not installed" for name in absent]
        return not absent

    def sets(self, *names: str) -> Iterator[Set]:
        return (Set.read(self.folder / name) for name in names if self.has(name))

    def peer(self, function: Callable[..., T], *case: Any) -> T:
        """`function(*case)`, kept until its code, its libraries or the case change."""
        code = sources(sys.modules[function.__module__])
        key = [code, machine.versions(), contents(case)]
        return self._kept(function.__name__, key, lambda: function(*case))

    def finished(self, name: str, markdown: Callable[["Run"], str]) -> str:
        """A table, kept until labelkin, the benchmarks, the data or the libraries change."""
        return self._kept(name, self._everything, lambda: markdown(self))

    @cached_property
    def _everything(self) -> list[Any]:
        packages = [Path(labelkin.__file__).parent, Path(__file__).parent]
        code = [path.read_bytes() for root in packages for path in sorted(root.rglob("*.py"))]
        tables = (
            path
            for depth in ("*", "*/*", "*/*/*")
            for path in sorted(self.folder.glob(depth))
            if path.suffix in (".csv", ".npy", ".npz", ".conll")
        )
        data = [(str(path), path.stat().st_size, path.stat().st_mtime) for path in tables]
        return [code, data, machine.versions()]

    def _kept(self, name: str, key: Any, compute: Callable[[], T]) -> T:
        path = self.out / "kept" / f"{name}-{joblib.hash(key)}.joblib"
        if not path.exists():
            joblib.dump(compute(), draft := path.with_suffix(".part"))
            draft.replace(path)
        return joblib.load(path)


def sources(module: ModuleType) -> list[str]:
    """The code of a module, and of the peers' modules that it imports."""
    homes = {inspect.getmodule(value) for value in vars(module).values()} - {None, module}
    peers = [home for home in homes if home.__name__.startswith("benchmarks.peers.")]
    return sorted({inspect.getsource(module), *(text for home in peers for text in sources(home))})


def contents(value: Any) -> Any:
    """What a case holds, in a form whose hash does not depend on its layout in memory."""
    if is_dataclass(value):
        return contents(tuple(vars(value).values()))
    if isinstance(value, tuple):
        return [contents(part) for part in value]
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.to_csv()
    if sp.issparse(value):
        return contents(tuple(sp.find(value)))
    if isinstance(value, np.ndarray):
        return repr(value.tolist()) if value.dtype == object else (value.shape, value.tobytes())
    return value
