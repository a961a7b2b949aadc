"""Run a page's `sh` and `python` blocks in order, as a reader would."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FROM_PIXELS = ("scenes.md", "activities.md")


def blocks(page):
    return re.findall(r"```(sh|python)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def follow(steps, cli):
    assert steps
    names = {}
    for language, code in steps:
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                cli("", *shlex.split(line, comments=True)[1:])
