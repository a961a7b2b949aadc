"""Run a page's `sh` and `python` blocks in order, as a reader would, and check its `text`."""

import io
import os
import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXACT = bool(os.environ.get("LABELKIN_EXACT_DOCS"))


def blocks(page):
    text = page.read_text(encoding="utf-8")
    return re.findall(r"```(sh|python|text)\n(.*?)```", text, re.DOTALL)


def needs_an_extra(block):
    """`data/` is where the guides have `extract` write."""
    return re.search(r"--embed|labelkin extract| data/", block[1]) is not None


def follow(steps, cli):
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
            check_excerpt(code, printed)


def check_excerpt(excerpt, printed):
    """Numbers and the indented rows of tables move with the methods and with SciPy's release."""
    rest = _comparable(printed)
    for line in excerpt.splitlines():
        if line not in ("", "...") and (EXACT or not line.startswith(" ")):
            _, found, rest = rest.partition(_comparable(line))
            assert found, f"{line!r} is not in:\n{printed}"


def _comparable(text):
    if not EXACT:
        text = re.sub(r"\d+([,.]\d+)*", "N", text)
        text = re.sub(r"s\b", "", re.sub(r"\bare\b", "is", text))  # plurals follow the numbers
    return " ".join(text.split())
