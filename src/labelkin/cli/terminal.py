"""Output for a person: results on standard output; progress and warnings on standard error."""

import json
import logging
import re
import shlex
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from labelkin.errors import log
from labelkin.wording import count, percent, shorten

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.status import Status

PIPED_WIDTH = 120  # columns, when the output is no terminal
QUIET_SECONDS = 5.0  # without a terminal, progress is a line at most this often
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# An audit's summary fits one screen, and the report has the rest.
SUSPECTS = 3
MORE_FINDINGS = 2
ROWS = 5
NAME_WIDTH = 28


def plain(text: object) -> str:
    """Users' text with nothing in it that a terminal would obey, or could not encode."""
    encoding = sys.stdout.encoding or "utf-8"
    return _CONTROL.sub(" ", str(text)).encode(encoding, "replace").decode(encoding)


def _console(stderr: bool = False) -> "Console":
    from rich.console import Console

    _PROGRESS.pause()
    wide = None if (sys.stderr if stderr else sys.stdout).isatty() else PIPED_WIDTH
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=wide)


def say(text: str = "", style: str = "") -> None:
    _console().print(plain(text), style=style)


def show_cut(text: str, style: str = "", lines: int = 1) -> None:
    """Like `say`, but cut off with an ellipsis where it would take more than so many lines."""
    from rich.text import Text

    console = _console()
    wrapped = Text(plain(text)).wrap(console, console.width - 2)
    if len(wrapped) > lines:
        wrapped[lines - 1].rstrip()
        wrapped[lines - 1].append(plain(" …"))
    for line in wrapped[:lines]:
        line.rstrip()
        console.print(line, style=style)


def fail(*lines: str) -> None:
    """Print an error. A line break within a line can only be a user's, and becomes a space."""
    message = "\n  ".join(map(plain, lines))
    _console(stderr=True).print(f"Error: {message}", style="red", soft_wrap=True)


def show_table(title: str, rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Nothing is shown if there are no rows."""
    from rich.padding import Padding
    from rich.table import Table

    table = Table(box=None, pad_edge=False, show_header=bool(header), header_style="dim")
    rows = list(rows)
    for name in header or [""] * max(map(len, rows), default=0):
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    if rows:
        say()
        say(title, "bold")
        _console().print(Padding(table, (0, 0, 0, 2), expand=False))


def show_commands(title: str, *commands: Sequence[object]) -> None:
    """Commands to copy, each on one line."""
    say()
    say(title, "bold")
    for words in commands:
        show_line(shlex.join(map(str, words)))


def show_line(text: str) -> None:
    _console().print("  " + plain(text), style="cyan", soft_wrap=True)


def show_json(value: object) -> None:
    _PROGRESS.pause()
    print(json.dumps(value, indent=2))


def _with_bar(message: str) -> "RenderableType":
    """A step that ends in a count, as in "Copying: 3 of 10", gets a bar."""
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    if not (counted := re.search(r": (\d+) of (\d+)$", message)):
        return Text(message)
    line = Table.grid(padding=(0, 1))
    line.add_row(Text(message), ProgressBar(int(counted[2]), int(counted[1]), width=30))
    return line


class _Progress(logging.Handler):
    """The library's log: warnings as lines, and steps as a spinner or an occasional line."""

    def __init__(self) -> None:
        super().__init__()
        self.spinner: Status | None = None
        self.last = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        message = plain(record.getMessage())
        if record.levelno >= logging.WARNING:
            _console(stderr=True).print(f"Note: {message}", style="yellow", soft_wrap=True)
        elif sys.stderr.isatty():
            step = _with_bar(message)
            if self.spinner is None:
                self.spinner = _console(stderr=True).status(step)
                self.spinner.start()
            self.spinner.update(step)
        elif time.monotonic() - self.last > QUIET_SECONDS:
            self.last = time.monotonic()
            print(f"{message}...", file=sys.stderr)

    def pause(self) -> None:
        if self.spinner is not None:
            self.spinner.stop()
            self.spinner = None


_PROGRESS = _Progress()


@contextmanager
def progress() -> Iterator[None]:
    level, _PROGRESS.last = log.level, time.monotonic()
    log.setLevel(logging.INFO)
    log.addHandler(_PROGRESS)
    try:
        yield
    finally:
        _PROGRESS.pause()
        log.removeHandler(_PROGRESS)
        log.setLevel(level)


def show_summary(summary: dict[str, Any]) -> None:
    """What was read, what was found and how sure that is, and the first few suspects."""
    used = summary["used"]
    evidence = "; ".join([*used.get("content", []), *used.get("context", [])])
    show_cut(f"Labels: {'; '.join(used['labels'])}.")
    if evidence:
        show_cut(f"Judged by: {evidence}.", lines=2)
    say()
    first, *rest = summary["headline"]
    say(first, "bold")
    if rest:
        say(" ".join(rest))
    for finding in list(_more_findings(summary))[:MORE_FINDINGS]:
        show_cut(finding)
    if suspects := summary["suspects"][:SUSPECTS]:
        say()
        say("Most suspect", "bold")
    for row in suspects:
        name, label, better = (shorten(row[at], NAME_WIDTH) for at in ("id", "label", "suggested"))
        show_cut(f"  {name}: labelled {label}" + f", looks like {better}" * bool(better))
        show_cut(f"    {row['reason']}", "dim")


def _more_findings(summary: dict[str, Any]) -> Iterator[str]:
    """A line on each finding besides wrong labels, the most important first."""
    if "issues" in summary:
        found = ", ".join(count(size, name) for name, size in summary["issues"].items())
        yield f"Other issues: {found}."
    if patterns := summary["patterns"]:
        which = "A pattern" if len(patterns) == 1 else f"The largest of {len(patterns)} patterns"
        yield f"{which}: {patterns[0]['text']}."


def show_confusions(summary: dict[str, Any]) -> None:
    if (table := summary.get("mistakes")) is not None:
        rows = table["rows"]
        show_table(
            table["title"],
            (list(row.values()) for row in rows[: 2 * ROWS]),
            ["", *list(rows[0])[1:]],
        )
        return
    show_table(
        "Commonest confusions",
        ((row["flagged"], row["label"], row["suggested"]) for row in summary["confusions"][:ROWS]),
        ["flagged", "labelled", "suggested"],
    )
    show_table(
        "Classes that nothing separates",
        ((row["one"], "and", row["other"]) for row in summary["inseparable"][:ROWS]),
    )


def show_patterns(summary: dict[str, Any]) -> None:
    rows = summary["patterns"][:ROWS]
    show_table("Patterns", ((row["text"], f"such as {', '.join(row['examples'])}") for row in rows))


def next_step_text(step: dict[str, Any]) -> str:
    so_far = f"{count(step['reviews'], 'review')} found {count(step['found'], 'error')}. "
    return f"{so_far * (step['reviews'] > 0)}Next: {step['text']}"


def show_next_step(step: dict[str, Any], command: Sequence[object]) -> None:
    show_commands(next_step_text(step), command)


def show_annotators(title: str, rows: list[dict[str, Any]]) -> None:
    """Their error rates if spot checks measure them, and otherwise how often they disagree."""
    measured = any(row["low"] is not None for row in rows)
    header = ["annotator", "labels", "wrong" if measured else "disagrees", "commonest mistake"]
    show_table(title, (_annotator(row, measured) for row in rows), header)


def _annotator(row: dict[str, Any], measured: bool) -> list[str]:
    rate = "not known" if measured else percent(row["disagreement"])
    if row["low"] is not None:
        rate = f"{percent(row['error_rate'])} ({percent(row['low'])} to {percent(row['high'])})"
    mistake = f"takes {row['mistaken']} for {row['taken_for']}" if row["taken_for"] else ""
    return [row["annotator"], f"{row['labels']:,}", rate, mistake]
