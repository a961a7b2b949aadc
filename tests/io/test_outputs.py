import os
import shutil
import stat
import sys
from pathlib import Path

import pytest

from labelkin import InputError
from labelkin.io import outputs


def write(name, text="ours", sources=()):
    with outputs.replacing(name, sources) as draft:
        draft.write_text(text)
    return Path(name)


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def is_refused(path):
    before = path.read_bytes()
    with pytest.raises(InputError, match="someone's work.*another name"):
        outputs.check_outputs([(path, [".csv"])], [])
    with pytest.raises(InputError, match="someone's work"):
        write(path, "new")
    outputs.remove(path)
    return path.read_bytes() == before


@pytest.fixture(autouse=True)
def state(tmp_path_factory, monkeypatch):
    folder, was = tmp_path_factory.mktemp("state"), os.umask(0o022)
    monkeypatch.setattr(outputs.platformdirs, "user_state_path", lambda *_, **__: folder)
    yield folder
    os.umask(was)


@pytest.fixture(params=["fine", "coarse"])
def clock(request, monkeypatch):
    """A file system's times. FAT keeps them to two seconds."""
    if request.param == "coarse":
        utime = os.utime

        def coarsely(path, times=None, ns=None):
            utime(path, tuple(time // 2e9 * 2 for time in ns) if ns else times)

        monkeypatch.setattr(os, "utime", coarsely)


def test_our_own_file_is_replaced_and_nothing_else_is_left(state):
    write("a.csv")
    assert write("a.csv", "again").read_text() == "again"
    assert ([*Path().iterdir()], [*state.iterdir()]) == ([Path("a.csv")], [state / "written.txt"])


def test_a_file_is_ours_until_someone_changes_it(clock):
    write("a.csv")
    path = write("a.csv", "again")
    was = path.stat()
    path.write_text("AGAIN")
    os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))  # the same size and time
    assert is_refused(path)


def test_a_renamed_output_is_the_users(clock):
    assert is_refused(write("cleaned.csv").rename("labels.csv"))


def test_the_users_file_is_spared_and_an_empty_one_is_not():
    (path := Path("a.csv")).write_text("theirs")
    assert is_refused(path)
    path.write_text("")
    assert write(path).read_text() == "ours"


def test_an_output_stays_ours_when_git_or_a_copy_writes_it_again(clock):
    path = write("a.csv", "first")
    write(path, "second").unlink()
    path.write_text("first")
    assert write(path, "third").read_text() == "third"


def test_outputs_stay_ours_in_a_copy_of_their_folder_on_another_machine(state):
    Path("one").mkdir()
    write("one/a.csv")
    shutil.copytree("one", "two")
    shutil.rmtree(state)
    assert write("two/a.csv", "again").read_text() == "again"


def test_an_edit_made_during_the_work_is_spared():
    path = write("a.csv")
    with pytest.raises(InputError, match="someone's work"), outputs.replacing(path, []):
        path.write_text("theirs")
    assert [(file, file.read_text()) for file in Path().iterdir()] == [(path, "theirs")]


def test_a_read_only_file_a_pipe_and_a_source_are_not_replaced():
    write("a.csv").chmod(0o444)
    os.mkfifo("b.csv")
    Path("d.csv").symlink_to(write("c.csv"))
    for name, why in [("a.csv", "read-only"), ("b.csv", "ordinary"), ("d.csv", "is an input")]:
        with pytest.raises(InputError, match=why):
            write(name, sources=["c.csv"])


def test_a_created_file_replaces_nothing_and_is_never_replaced():
    with outputs.creating("a.csv", []) as draft:
        draft.write_text("a project")
    assert is_refused(Path("a.csv"))
    with pytest.raises(InputError, match="already exists"), outputs.creating(write("b.csv"), []):
        pass


@pytest.mark.parametrize(
    ("folder", "file", "expected"),
    [
        (0o755, 0o644, 0o644),
        (0o755, 0o444, 0o644),
        (0o755, 0o640, 0o640),
        (0o755, 0o400, 0o600),
        (0o750, 0o644, 0o640),
        (0o700, 0o644, 0o600),
    ],
)
@pytest.mark.parametrize("source", ["data", "data/items.csv"])
def test_an_output_is_no_more_readable_than_any_source(source, folder, file, expected):
    Path("data").mkdir(folder)
    Path("data/items.csv").touch(file)
    assert mode(write("a.csv", sources=[write("public.csv"), source])) == expected


def test_rights_outlast_a_rerun_and_the_draft_is_private():
    write("a.csv").chmod(0o664)
    with outputs.replacing("a.csv", []) as draft:
        assert mode(draft) == 0o600
    assert mode("a.csv") == 0o664
    Path("private.csv").touch(0o600)
    outputs.restrict("a.csv", ["private.csv"])
    assert mode(write("a.csv")) == 0o600


def test_the_content_is_synced_before_the_rename_and_the_folder_after(monkeypatch):
    synced = []

    def record(handle):
        synced.append((stat.S_ISDIR(os.fstat(handle).st_mode), Path("a.csv").exists()))

    monkeypatch.setattr(os, "fsync", record)
    write("a.csv")
    assert synced == [(False, False), (True, True)]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows these lists as attributes")
def test_a_source_shared_with_named_users_is_not_opened_to_its_group(monkeypatch):
    Path("items.csv").touch(0o640)
    monkeypatch.setattr(os, "listxattr", lambda path: ["system.posix_acl_access"])
    assert mode(write("a.csv", sources=["items.csv"])) == 0o600


def test_an_output_inside_a_source_folder_is_not_closed_by_its_own_draft():
    Path("photos").mkdir()
    assert mode(write("photos/findings.csv", sources=["photos"])) == mode(write("usual.csv"))
