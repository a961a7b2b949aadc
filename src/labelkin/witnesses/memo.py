"""Keep the witnesses' costly results on disk, so that the next round of reviews can use them.

A result is filed under a hash of its arguments, of the witnesses' source and of the libraries'
versions, so an audit gives the same findings with or without it. The folder may be deleted at any
time. `joblib.Memory` would store pickles, and write the arguments, which are users' data, as text.
"""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TypeVar, TypeVarTuple
from zipfile import BadZipFile

import numpy as np
import scipy.sparse as sp

from labelkin.models.batches import cache_folder

FEWEST_SECONDS = 0.05  # quicker work is not worth a file
MOST_ARGUMENT_BYTES = 200_000_000  # larger data would soon push everything else out
MOST_KEPT_BYTES = 500_000_000  # beyond this, the results that were used longest ago are deleted

_Arguments = TypeVarTuple("_Arguments")
_Array = TypeVar("_Array", bound=np.ndarray)


def remembered(compute: Callable[[*_Arguments], _Array]) -> Callable[[*_Arguments], _Array]:
    """Decorate a pure function from arrays, sparse matrices and numbers to one array."""

    @wraps(compute)
    def recall(*arguments: *_Arguments) -> _Array:
        arrays = [array for argument in arguments for array in _arrays(argument)]
        if sum(array.nbytes for array in arrays) > MOST_ARGUMENT_BYTES:
            return compute(*arguments)
        key = hashlib.sha256(_code())
        for array in arrays:
            key.update(f"{array.dtype}{array.shape}".encode())
            key.update(np.ascontiguousarray(array).data)
        path = cache_folder() / "witnesses" / f"{compute.__name__}-{key.hexdigest()[:32]}.npz"
        # A file that is missing or damaged only costs the time to compute the result again.
        with suppress(OSError, EOFError, ValueError, KeyError, BadZipFile):
            with path.open("rb") as file:
                found: _Array = np.load(file)["result"]
            path.touch()
            return found
        start = time.thread_time()
        result = compute(*arguments)
        if time.thread_time() - start >= FEWEST_SECONDS:
            with suppress(OSError):
                _store(path, result)
        return result

    return recall


@cache
def _code() -> bytes:
    """A hash of all that a result depends on, besides its arguments."""
    versions = [version(name) for name in ("labelkin", "numpy", "scipy", "scikit-learn")]
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(b"".join([repr(versions).encode(), *sources])).digest()


def _arrays(argument: object) -> list[np.ndarray]:
    if isinstance(argument, sp.sparray):
        rows = sp.csr_array(argument)
        return [rows.data, rows.indices, rows.indptr, np.array(rows.shape)]
    return [np.asarray(argument)]


def _store(path: Path, result: np.ndarray) -> None:
    """Only the user may read the results, since they tell which items are alike."""
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, delete=False) as file:
        np.savez(file, result=result)
    Path(file.name).replace(path)
    kept = 0
    for one in sorted(path.parent.iterdir(), key=lambda one: -one.stat().st_mtime):
        kept += one.stat().st_size
        if kept > MOST_KEPT_BYTES:
            one.unlink()
