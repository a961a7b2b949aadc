import inspect
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import world

import labelkin
from labelkin.cli.options import DATA_OPTIONS
from labelkin.io import writing


def test_the_options_are_the_keywords_of_dataset():
    keywords = list(inspect.signature(labelkin.Dataset).parameters)[2:]
    keywords.remove("split")  # only the commands that use it have that option
    assert sorted(DATA_OPTIONS) == sorted(keywords)


def test_the_command_gives_what_python_does_and_a_next_command_that_works(cli):
    data = world().save()
    ran = cli(
        "audit items.csv --text text --links links.csv --attributes attributes.csv --out f.csv"
    )
    findings = labelkin.audit(data.dataset()).findings.reset_index(drop=True)
    pd.testing.assert_frame_equal(
        pd.read_csv("f.csv", keep_default_na=False), findings, check_dtype=False
    )
    assert ",true," in Path("f.csv").read_text()
    for part in (
        f"{findings['flagged'].sum()} of 240 labels",
        "'text' as text",
        findings["id"][0],
    ):
        assert part in ran.out
    cli("", *shlex.split(ran.out.splitlines()[-1])[1:])
    assert Path("review.xlsx").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--label topic", "no column 'topic'"),
        ("--links gone.csv", "Cannot read gone.csv"),
        ("--text label", "cannot also be"),
        ("--method cnl", "Did you mean 'cnld'"),
        ("--top 5 --precision 0.9", "only one of"),
        ("--precision 90", "up to 1"),
        ("--beta 0.5", "--method cnld"),
        ("--sequence text", "needs --start"),
        ("--start text", "row 2, column 'text'"),
        ("--out ./items.csv", "is an input"),
        ("--out a.csv --cleaned a.csv", "another output"),
        ("--out no/folder.csv", "Cannot write"),
        ("--report report.pdf", "must end in .html"),
        ("--target 5", "such as 0.05"),
        ("--fail-above nan", "such as 0.05"),
        ("--apply-suggestions", "needs --cleaned"),
    ],
)
def test_a_mistake_exits_2_with_one_message_and_leaves_no_file(cli, options, message):
    world(30).save()
    before = set(Path().iterdir())
    ran = cli(f"audit items.csv {options}", code=2)
    assert message in ran.err
    assert (ran.out, len(ran.err.splitlines()), set(Path().iterdir())) == ("", 1, before)


def test_a_failed_write_leaves_the_old_file(cli, monkeypatch):
    def fill_the_disk(frame, file, *_, **__):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    world(30).save()
    cli("audit items.csv --out f.csv")
    old, before = Path("f.csv").read_text(), set(Path().iterdir())
    monkeypatch.setattr(writing, "write_delimited", fill_the_disk)
    assert "No space left" in cli("audit items.csv --out f.csv", code=2).err
    assert (Path("f.csv").read_text(), set(Path().iterdir())) == (old, before)


def test_the_next_command_audits_in_the_same_way(cli):
    world(60).save()
    options = (
        "--links links.csv --target 0.1 --fail-above 0.5 --method cnld --top 9 --seed 4 "
        "--spot-checks 30 --out f.csv --show text --issues issues.csv --report r.html "
        "--cleaned c.csv --apply-suggestions"
    )
    said = cli(f"audit items.csv {options} --sheet s.csv", code=3).out
    expected = f"labelkin audit items.csv {options} --reviewed s.csv --sheet s-2.csv"
    assert sorted(said.splitlines()[-1].strip().split(" --")) == sorted(expected.split(" --"))


def test_users_text_cannot_steer_the_terminal(cli):
    world(90, ("[red]a[/]", "\x1b[2Jb", ":smile:")).save()
    ran = cli("audit items.csv")
    assert "\x1b" not in ran.out + ran.err
    assert "[red]a[/]" in ran.out
    assert ":smile:" in ran.out


def test_help_imports_nothing_heavy():
    call = [sys.executable, "-X", "importtime", "-m", "labelkin", "--help"]
    ran = subprocess.run(call, capture_output=True, text=True, check=True)
    assert "audit" in ran.stdout
    assert "numpy" not in ran.stderr


def test_a_script_without_a_main_guard_works_under_spawn():
    world().save()
    Path("script.py").write_text(
        "import multiprocessing, labelkin\n"
        "multiprocessing.set_start_method('spawn')\n"
        "print(len(labelkin.audit(labelkin.Dataset('items.csv')).findings))"
    )
    assert subprocess.check_output([sys.executable, "script.py"], text=True) == "240\n"


@pytest.mark.parametrize(
    ("line", "extra"),
    [
        ("extract images . --out data", "media"),
        ("audit items.csv --text text --embed any", "embed"),
    ],
)
def test_a_missing_extra_is_named(cli, monkeypatch, line, extra):
    world(30).save()
    for module in ("torch", "onnxruntime"):
        monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install ".[{extra}]"' in cli(line, code=2).err


def test_what_follows_the_jury_imports_nothing_heavy():
    """A stand-in takes the place of the jury, whose witnesses do need scikit-learn."""
    world().items[["id", "label"]].assign(size=np.arange(240) % 7).to_csv("items.csv", index=False)
    Path("script.py").write_text(
        "import sys, numpy as np\n"
        "from labelkin import cli\n"
        "from labelkin.detect import detection, jury\n"
        "def detect(data, settings):\n"
        "    wrong = np.arange(len(data)) < 20\n"
        "    classes = np.column_stack([1 - data.labels.given.clip(0, 1), data.labels.given])\n"
        "    return detection.Detection(1.0 * wrong, wrong, classes)\n"
        "jury.detect = detect\n"
        "try:\n"
        "    cli.main(['audit', 'items.csv', '--out', 'found.csv'])\n"
        "finally:\n"
        "    print(sorted({'jinja2', 'matplotlib', 'scipy.stats', 'sklearn'} & set(sys.modules)))"
    )
    printed = subprocess.check_output([sys.executable, "script.py"], text=True)
    assert "20 of 240 labels are flagged" in printed
    assert printed.endswith("[]\n")
