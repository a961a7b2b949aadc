"""What became of new answers, for the terminal and for scripts."""

from typing import TYPE_CHECKING, Any

from labelkin.cli.summary import NAME_WIDTH
from labelkin.cli.terminal import say, show_table
from labelkin.wording import count, shorten

if TYPE_CHECKING:
    from labelkin.campaign.screening import Receipt

DOUBTS = 10


def tally(fates: dict[Any, int], noun: str) -> str:
    """'50 answers (45 accepted, 5 doubted)'."""
    parts = ", ".join(f"{number:,} {fate}" for fate, number in fates.items())
    return count(sum(fates.values()), noun) + (f" ({parts})" if parts else "")


def summarise(receipt: "Receipt") -> dict[str, Any]:
    from labelkin.views.summary import records

    return {
        "answers": receipt.answers["fate"].value_counts().to_dict(),
        "repeated": receipt.repeated,
        "blank": receipt.blank,
        "doubted": records(receipt.answers[receipt.answers["fate"] == "doubted"]),
    }


def show_receipt(receipt: "Receipt") -> None:
    found = summarise(receipt)
    say(f"Recorded {tally(found['answers'], 'answer')}.", "bold")
    if receipt.repeated or receipt.blank:
        say(f"Skipped {receipt.repeated:,} already recorded and {receipt.blank:,} blank.")
    header = ["id", "answered", "suggested", "reason"]
    show_table("The most doubted", map(_doubt, found["doubted"][:DOUBTS]), header)


def _doubt(row: dict[str, Any]) -> list[str]:
    names = (shorten(row[column], NAME_WIDTH) for column in ("id", "label", "suggested"))
    return [*names, row["reason"]]
