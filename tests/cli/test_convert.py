import shlex
from pathlib import Path

import pandas as pd
import scipy.sparse as sp


def rows(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False).to_numpy().tolist()


def test_linqs(cli):
    Path("x.content").write_text("007\t0\t1\tAI\nsmith99\t1\t1\tDB\n7\t0\t0\tAI\n")
    Path("x.cites").write_text("007\tsmith99\n7\t7\nghost\t7\nsmith99\t7\n")
    assert "Left out 2 citations" in cli("convert linqs . --out plain").err
    assert rows("plain/items.csv") == [["007", "AI"], ["smith99", "DB"], ["7", "AI"]]
    assert rows("plain/links.csv") == [["smith99", "007"], ["7", "smith99"]]
    assert sp.load_npz("plain/features.npz").toarray().tolist() == [[0, 1], [1, 1], [0, 0]]
    Path("x.content").write_text("1\t0\t1\tAI\n2\t1\tDB\n")
    assert "x.content, line 2" in cli("convert linqs . --out plain", code=2).err


EVENTS = """1 5 3 10 12 10 100 100 20 20
1 5 3 10 12 12 100 100 20 20
2 9 2 700 701 700 500 100 20 20
3 0 1 720 720 720 1900 900 20 20
4 11 1 2000 2000 2000 100 100 20 20
"""
OBJECTS = """0 9 10 0 0 10 10 2
3 9 9 900 0 10 10 1
3 9 10 0 0 10 10 1
3 9 11 3 9 11 3 9 12 30 40 10 10 1
4 9 700 0 0 10 10 0
5 9 700 0 0 10 10 1
5 9 701 5 0 10 10 1
5 9 702 5 9 703 """
MAPPING = "1 5 3 10 12 2 1 0 0 1 0 0\n2 9 2 700 701 2 0 0 1 0 1 1\n"


def test_virat(cli):
    Path("notes").mkdir()
    for clip in "ABC":
        for name, text in {"events": EVENTS, "objects": OBJECTS, "mapping": MAPPING}.items():
            Path(f"notes/{clip}.viratdata.{name}.txt").write_text(text)
    Path("notes/D.viratdata.objects.txt").write_text(OBJECTS)
    ran = cli("convert virat . --out plain")
    assert rows("plain/items.csv")[:3] == [
        ["A-1", "getting into vehicle", "A", "10", "12", "110", "110"],
        ["A-2", "carrying", "A", "700", "701", "510", "110"],
        ["A-3", "", "A", "720", "720", "1910", "910"],
    ]
    assert rows("plain/links.csv") == [[f"{clip}-1", f"{clip}-2"] for clip in "ABC"]
    assert rows("plain/attributes.csv")[:5] == [
        ["A-1", "car"],
        ["A-1", "person"],
        ["A-1", "person moved 50 to 200 px"],
        ["A-2", "person"],
        ["A-2", "person moved under 25 px"],
    ]
    assert "only 9 labels" in cli("", *shlex.split(ran.out.splitlines()[-1])[1:], code=2).err
