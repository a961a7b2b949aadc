"""Run a page's `sh` and `python` blocks in order, as a reader would, and check its `text`.

`make guides` writes what they print now into the `text` blocks instead.
"""

import io
import re
import shlex
from contextlib import redirect_stdout
from difflib import SequenceMatcher
from itertools import takewhile
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
ALIKE = 0.5  # lines that share less are not one line reworded, so a person must choose


def blocks(page):
    text = page.read_text(encoding="utf-8")
    return re.findall(r"```(sh|python|text)\n(.*?)```", text, re.DOTALL)


def needs_an_extra(block):
    """`data/` is where the guides have `extract` write."""
    models = r"--embed|labelkin extract| data/|audit photos|init photos"
    server = r"labelkin label|labelkin\.label\(|model_label|tickets"
    return re.search(f"{models}|{server}", block[1]) is not None


def follow(steps, cli, refresh=None):
    """With a page to `refresh`, its excerpts are rewritten before they are checked."""
    assert steps
    names, printed = {}, ""
    for language, code in steps:
        if language == "python":
            with redirect_stdout(io.StringIO()) as out:
                exec(code, names)
            printed = out.getvalue()
        elif language == "sh":
            commands = (shlex.split(line, comments=True)[1:] for line in code.splitlines())
            printed = "".join(cli("", *words).out for words in commands)
        else:
            if refresh:
                old, code = code, refreshed(code, printed)
                text = refresh.read_text(encoding="utf-8")
                refresh.write_text(text.replace(f"text\n{old}```", f"text\n{code}```"), "utf-8")
            check_excerpt(code, printed)


def check_excerpt(excerpt, printed):
    """Numbers and the indented rows of tables move with the methods and with SciPy's release."""
    rest = _comparable(printed)
    for line in excerpt.splitlines():
        if line not in ("", "...") and not line.startswith(" "):
            _, found, rest = rest.partition(_comparable(line))
            assert found, f"{line!r} is not in:\n{printed}"


def refreshed(excerpt, printed):
    """The same parts of the output, each from its first line to as many rows of its last table."""
    rest, parts = _rows(printed), []
    for part in re.split(r"(?m)^\.\.\.\n", excerpt):
        old = _rows(part)
        if old:
            last = max(at for at, row in enumerate(old) if not row[0].isspace())
            rest = rest[_nearest(old[0], rest) :]
            end = _nearest(old[last], rest) + 1
            end += len([*takewhile(lambda row: row[0] == " ", rest[end:])][: len(old) - last - 1])
            part, rest = "".join(rest[:end]), rest[end:]
        parts.append(part)
    return "...\n".join(parts)


def _rows(text):
    """Lines, but the further lines of a cell that wraps stay with their row."""
    return re.findall(r".*\n(?:   .*\n)*", re.sub(r" +\n", "\n", text))


def _nearest(row, rows):
    shares = [SequenceMatcher(None, _comparable(row), _comparable(one)).ratio() for one in rows]
    assert max(shares, default=0) >= ALIKE, f"Nothing like {row!r} is left in:\n{''.join(rows)}"
    return shares.index(max(shares))


def _comparable(text):
    text = re.sub(r"\d+([,.]\d+)*", "N", text)
    text = re.sub(r"s\b", "", re.sub(r"\bare\b", "is", text))  # plurals follow the numbers
    return " ".join(text.split())
