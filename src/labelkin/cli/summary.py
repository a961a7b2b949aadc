"""An audit's summary in the terminal. It fits one screen, and the report has the rest."""

from collections.abc import Iterator, Sequence
from typing import Any

from labelkin.cli.terminal import say, show_commands, show_cut, show_table
from labelkin.wording import count, percent, shorten

SUSPECTS = 3
MORE_FINDINGS = 2
ROWS = 5
NAME_WIDTH = 28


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


def show_next_step(step: dict[str, Any], command: Sequence[object]) -> None:
    so_far = f"{count(step['reviews'], 'review')} found {count(step['found'], 'error')}. "
    show_commands(f"{so_far * (step['reviews'] > 0)}Next: {step['text']}", command)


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
