"""A stretch of tagged words as a person reads and types it: `to [New York]LOC`."""

import re
from collections.abc import Sequence

from labelkin.data.structured.schemes import TAG


def marked(words: Sequence[str], codes: Sequence[int], types: Sequence[str]) -> str:
    parts = []
    for word, code, following in zip(words, codes, [*codes, 0][1:], strict=True):
        ends = code and not (following and following % 2 == 0)
        parts.append("[" * (code % 2) + word + (f"]{types[(code - 1) // 2]}" if ends else ""))
    return " ".join(parts)


def as_tags(verdict: str, words: Sequence[str]) -> list[str] | None:
    """From marked words, a tag for each, O for all, or a type for the whole. None if it is none."""
    if (tags := _from_marks(verdict, words)) is not None:
        return tags
    fields = verdict.split()
    if len(fields) == len(words) and all(re.fullmatch(TAG, field) for field in fields):
        return fields
    if verdict.upper() == "O":
        return ["O"] * len(words)
    return [f"B-{verdict}", *[f"I-{verdict}"] * (len(words) - 1)] if len(fields) == 1 else None


def _from_marks(text: str, words: Sequence[str]) -> list[str] | None:
    tags, opened = ["O"] * len(words), None
    for place, word in enumerate(map(str.strip, words)):
        text = text.lstrip()
        if opened is None and text.startswith("[" + word):
            text, opened = text[1:], place
        if not text.startswith(word):
            return None
        text = text[len(word) :]
        if opened is not None and (found := re.match(r"\](\S+)", text)):
            tags[opened : place + 1] = [f"B-{found[1]}", *[f"I-{found[1]}"] * (place - opened)]
            text, opened = text[found.end() :], None
    return tags if opened is None and not text.strip() else None
