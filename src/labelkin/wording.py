"""Small helpers that keep messages readable."""

from collections.abc import Container, Iterable
from difflib import get_close_matches

from labelkin.errors import InputError


def count(number: int, noun: str, plural: str = "") -> str:
    """'1 link', '1,200 links'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def quote(value: object) -> str:
    """A user's value inside a message: short, on one line, with its ends visible."""
    return repr(shorten(str(value), 60))


def some(values: Iterable[object], most: int = 6) -> str:
    """The first few values, quoted, and how many more there are."""
    values = list(values)
    shown = ", ".join(map(quote, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def near_spelling(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` looks like a slip for, if any."""
    folded = {other.casefold(): other for other in known if other != word}
    matches = get_close_matches(word.casefold(), folded, n=1, cutoff=0.8)
    return folded[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to add to a message, if `word` looks like a slip for a known one; else blank."""
    near = near_spelling(word, known)
    return f" Did you mean {quote(near)}?" if near else ""


def percent(share: float) -> str:
    """'32.0%', '4.5%', '0.07%'."""
    return f"{share:.{2 if 0 < share < 0.001 else 1}%}"


def check_choice(noun: str, name: str, known: Iterable[str]) -> None:
    """Refuse a `name` that is not `known`. `noun` says what it names, such as "method"."""
    if name not in known:
        raise InputError(
            f"There is no {noun} {quote(name)}; choose from {', '.join(known)}."
            + did_you_mean(str(name), known)
        )


def unused_name(name: str, taken: Container[object]) -> str:
    """A name for a column of ours that hides none of the user's."""
    while name in taken:
        name += "_"
    return name
