"""An audit's summary in the terminal."""

from collections.abc import Sequence
from typing import Any

from labelkin.cli.terminal import say, show_commands, show_table
from labelkin.wording import count, percent, shorten

ROWS = 5
NAME_WIDTH = 28


def show_summary(summary: dict[str, Any]) -> None:
    first, *rest = summary["headline"]
    say(first, "bold")
    for sentence in rest:
        say(sentence)
    show_table("Used", ((role, "; ".join(parts)) for role, parts in summary["used"].items()))
    show_table(
        "Evidence, by the share of the uncertainty that it removes",
        (
            (row["evidence"], percent(row["alone"]), percent(row["added"]), row["worth"])
            for row in summary["evidence"]
        ),
        ["", "alone", "on top of the rest", ""],
    )
    show_confusions(summary)
    show_health(summary)
    show_patterns(summary)
    show_annotators("Least reliable annotators", summary["annotators"][:ROWS])
    show_table(
        "Top suspects",
        map(_suspect, summary["suspects"]),
        ["id", "labelled", "suggested", "score", "reason"],
    )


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


def show_health(summary: dict[str, Any]) -> None:
    pairs = [row for row in summary["overlaps"] if not row["inseparable"]][:ROWS]
    show_table(
        "Classes that overlap, and may need a better definition",
        ((percent(row["overlap"]), row["one"], "and", row["other"]) for row in pairs),
    )
    show_table(
        "Items with other issues",
        ((f"{size:,}", name) for name, size in summary.get("issues", {}).items()),
    )


def show_patterns(summary: dict[str, Any]) -> None:
    rows = summary["patterns"][:ROWS]
    show_table("Patterns", ((row["text"], f"such as {', '.join(row['examples'])}") for row in rows))


def show_next_step(step: dict[str, Any], command: Sequence[object]) -> None:
    so_far = f"{count(step['reviews'], 'review')} found {count(step['found'], 'error')}. "
    show_commands(f"{so_far * (step['reviews'] > 0)}Next: {step['text']}", command)


def show_annotators(title: str, rows: list[dict[str, Any]]) -> None:
    show_table(title, map(_annotator, rows), ["annotator", "labels", "wrong", "commonest mistake"])


def _annotator(row: dict[str, Any]) -> list[str]:
    rate = f"{percent(row['error_rate'])} ({percent(row['low'])} to {percent(row['high'])})"
    mistake = f"takes {row['mistaken']} for {row['taken_for']}" if row["taken_for"] else ""
    return [row["annotator"], f"{row['labels']:,}", rate, mistake]


def _suspect(row: dict[str, Any]) -> list[str]:
    names = (shorten(row[column], NAME_WIDTH) for column in ("id", "label", "suggested"))
    return [*names, f"{row['score']:.2f}", shorten(row["reason"], 240)]
