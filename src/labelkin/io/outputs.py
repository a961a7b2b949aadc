"""The one way by which labelkin writes a file.

- It replaces only an empty file, or one that it wrote and that nobody has changed since.
- The file is no more readable than the sources that it was made from.
- The file is whole or absent, even after a power cut.

A file is labelkin's own if its name and content have the checksum of a file that labelkin wrote.
Checksums are listed in the user's state folder, so git, `touch` or a copy does not make a file
foreign, but an edit or a new name does. A new container or a colleague has no such list. For them,
the checksum is also put into the last digits of the file's modification time.
"""

import hashlib
import os
import stat
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

import platformdirs

from labelkin.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

_DRAFT = ".labelkin-"  # how the name of a file that is being written starts
_TICK = 100  # nanoseconds, the finest time that Windows keeps
_TICKS = 1_000_000  # so a mark moves the time by under 0.1 s, and 1 file in 10^6 has it by chance


def check_outputs(
    outputs: Iterable[tuple[PathLike | None, Iterable[str]]], inputs: Iterable[PathLike]
) -> None:
    """Refuse, before any work, outputs that cannot be written. Each comes with its suffixes."""
    taken = list(inputs)
    for output, suffixes in outputs:
        if output is None:
            continue
        path = Path(output).expanduser()
        _check_apart(path, taken)
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{path} must end in {' or '.join(suffixes)}.")
        with _draft_beside(path):
            _check_replaceable(path)
        taken.append(path)


def prepare_folder(folder: Path, names: Iterable[str], inputs: Iterable[PathLike]) -> None:
    """Make `folder`, and check that files of these names can be written in it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use the folder {folder}: {error.strerror}.") from None
    check_outputs([(folder / name, [Path(name).suffix.lower()]) for name in names], inputs)


@contextmanager
def replacing(target: PathLike, sources: Iterable[PathLike]) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `target` only if all goes well.

    `sources` are the files and folders that the content comes from.
    """
    path, sources = Path(target).expanduser(), list(sources)
    _check_apart(path, sources)
    with _draft_beside(path) as draft:
        usual = _close_to_others(draft)
        yield draft
        _check_replaceable(path)  # only now, since someone may have edited it during the work
        _put_in_place(draft, _real(path), usual, sources)
        mark_replaceable(path)


@contextmanager
def creating(target: PathLike, sources: Iterable[PathLike]) -> Iterator[Path]:
    """Like `replacing`, for a file that replaces nothing and is never replaced: a project."""
    path = Path(target).expanduser()
    taken = InputError(f"{path} already exists. Choose another name.")
    with _draft_beside(path) as draft:
        if path.exists():
            raise taken
        usual = _close_to_others(draft)
        yield draft
        if path.exists():
            raise taken
        _put_in_place(draft, _real(path), usual, sources)


def remove(target: PathLike) -> None:
    """Delete an earlier run's output that this run has no use for, unless someone changed it."""
    path = Path(target).expanduser()
    if path.is_file() and _is_marked(_real(path)):
        path.unlink()


def mark_replaceable(target: PathLike) -> None:
    """Let a later output replace this file for as long as it stays as it is now."""
    # Where no mark can be kept, the file counts as the user's, which is the safe side.
    with suppress(OSError):
        path = _real(target)
        checksum, was = _checksum(path), path.stat()
        marked = was.st_mtime_ns - (was.st_mtime_ns - _mark(checksum)) % (_TICK * _TICKS)
        with suppress(OSError):
            os.utime(path, ns=(was.st_atime_ns, marked))
        _checksums().parent.mkdir(0o700, parents=True, exist_ok=True)
        with _checksums().open("ab") as listed:
            listed.write(checksum + b"\n")


def restrict(target: PathLike, sources: Iterable[PathLike]) -> None:
    """Take from `target` the rights of whoever cannot read all of `sources`.

    Windows and some file systems have no such rights. There a file takes those of its folder.
    """
    with suppress(OSError):
        path = _real(target)
        path.chmod(path.stat().st_mode & _allowed(path, sources))


def _allowed(path: Path, sources: Iterable[PathLike]) -> int:
    """The most rights that `path` may have. It joins the sources' group if they have just one."""
    barriers = set(_barriers(path, sources))
    if not barriers:
        return 0o777
    group, is_let_in = barriers.pop()
    return 0o770 if is_let_in and not barriers and _join_group(path, group) else 0o700


def _barriers(output: Path, sources: Iterable[PathLike]) -> Iterator[tuple[int, bool]]:
    """Find the sources, and the folders on the way to them, that are closed to the public.

    For each, give its group and whether that group is let in. A folder that holds `output` too is
    passed over, since it protects both alike.
    """
    paths = set[Path]()
    for source in map(_real, sources):
        # labelkin's own drafts are private, but they are no part of the source.
        inside = (path for path in source.rglob("*") if _DRAFT not in str(path.relative_to(source)))
        paths.update([source, *source.parents, *inside])
    for path in paths.difference(output.parents):
        with suppress(OSError):  # a source that is gone sets no limit
            about = path.stat()
            needed = stat.S_IXOTH if stat.S_ISDIR(about.st_mode) else stat.S_IROTH
            if not about.st_mode & needed and sys.platform != "win32":
                yield about.st_gid, bool(about.st_mode & needed << 3) and not _has_acl(path)


def _has_acl(path: Path) -> bool:
    """With an access control list, a file's group rights may be meant for a few named users."""
    if sys.platform == "linux":
        with suppress(OSError):
            return "system.posix_acl_access" in os.listxattr(path)
    return False


def _join_group(path: Path, group: int) -> bool:
    """Give the file to `group` if the user may, and say whether it belongs to it now."""
    if path.stat().st_gid != group:
        with suppress(OSError):
            os.chown(path, -1, group)
    return path.stat().st_gid == group


def _check_apart(path: Path, others: Iterable[PathLike]) -> None:
    real = _real(path)
    for other in map(_real, others):
        if real == other or (real.exists() and other.exists() and real.samefile(other)):
            raise InputError(f"{path} is an input or another output. Choose another name.")
        if real.suffix.lower() in (".parquet", ".pq") and other in real.parents:
            raise InputError(f"{path} would be a part of an input. Choose another folder.")


def _check_replaceable(path: Path) -> None:
    if not path.exists():
        return
    if not path.is_file() or not path.stat().st_mode & stat.S_IWUSR:
        raise InputError(f"{path} is read-only or no ordinary file. Choose another name.")
    if path.stat().st_size and not _is_marked(_real(path)):
        raise InputError(
            f"{path} exists, and may hold someone's work: labelkin did not write it, or it has "
            "been changed since. Choose another name, or move or delete that file first."
        )


def _is_marked(path: Path) -> bool:
    checksum = _checksum(path)
    if path.stat().st_mtime_ns % (_TICK * _TICKS) == _mark(checksum):
        return True
    with suppress(OSError):
        return checksum in _checksums().read_bytes()
    return False


def _checksum(path: Path) -> bytes:
    """The SHA-256 of the file's content and name, in hexadecimal digits."""
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").digest()
    return hashlib.sha256(content + os.fsencode(path.name.casefold())).hexdigest().encode()


def _mark(checksum: bytes) -> int:
    """The nanoseconds, under a tenth of a second, that stand for the checksum in a file's time."""
    return int(checksum, 16) % _TICKS * _TICK


def _checksums() -> Path:
    """The list of the checksums of all the files that this user's labelkin has written."""
    return platformdirs.user_state_path("labelkin", appauthor=False) / "written.txt"


def _real(path: PathLike) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    """An empty file under a spare name in the folder of `path`. Nothing of it is left behind."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name.")
    draft = _real(path).with_name(f"{_DRAFT}{uuid.uuid4().hex}{path.suffix}")
    try:
        try:
            draft.touch()
            yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def _close_to_others(draft: Path) -> os.stat_result:
    """Make the draft anew for its owner alone. Gives the rights that a new file gets there."""
    usual = draft.stat()
    draft.unlink()
    draft.touch(0o600, exist_ok=False)
    return usual


def _put_in_place(
    draft: Path, path: Path, usual: os.stat_result, sources: Iterable[PathLike]
) -> None:
    """Rename the draft, with the rights of the file that it replaces or else the `usual` ones."""
    _sync(draft, os.O_RDWR)
    like = path.stat() if path.exists() else usual
    with suppress(OSError):
        mode = like.st_mode & (0o777 if _join_group(draft, like.st_gid) else 0o707)
        draft.chmod(mode & _allowed(draft, [*sources, path]))
    draft.replace(path)
    with suppress(OSError):  # Windows and some network file systems cannot sync a folder
        _sync(path.parent, os.O_RDONLY)


def _sync(path: Path, access: int) -> None:
    handle = os.open(path, access)
    try:
        os.fsync(handle)
        if sys.platform == "darwin":  # there, fsync leaves the data in the drive's own cache
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
    finally:
        os.close(handle)
