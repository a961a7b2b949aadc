"""Use an installed labelkin that has no extras, from outside the checkout: `make test-wheel`."""

import csv
import json
import subprocess
import sys
import tempfile
from contextlib import chdir
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

COMMAND = Path(sys.executable).with_name("labelkin")
DATA = "labelkin-demo/items.csv --text text --links labelkin-demo/links.csv"


def labelkin(line, code=0):
    ran = subprocess.run([COMMAND, *line.split()], capture_output=True, text=True)
    assert ran.returncode == code, ran.stderr
    return ran.stderr if code else ran.stdout


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def an_audit():
    assert "Certified" in labelkin("demo")
    found = json.loads(labelkin(f"audit {DATA} --report report.html --sheet review.xlsx --json"))
    first = found["suspects"][0]["id"]
    assert first in {row["id"] for row in rows("labelkin-demo/spoiled.csv")}
    assert first in Path("report.html").read_text(encoding="utf-8")


def a_round():
    labelkin(f"init p.labelkin {DATA}")
    labelkin("ask p.labelkin -n 5")
    answers = "".join(f"{row['id']},{row['round']},stats\n" for row in rows("batch.csv"))
    Path("answers.csv").write_text(f"id,round,label\n{answers}")
    labelkin("answer p.labelkin answers.csv --annotator vendor")
    labelkin("export p.labelkin --history --out history.csv")
    assert [row["annotator"] for row in rows("history.csv")].count("vendor") == 5


def the_server():
    call = [COMMAND, "serve", "p.labelkin", "--port", "0"]
    with subprocess.Popen(call, stdout=subprocess.PIPE, text=True) as server:
        try:
            addresses = (line.strip() for line in server.stdout if "http://" in line)
            _, address = next(addresses), next(addresses)  # the annotators', then the reviewers'
            browser = build_opener(HTTPCookieProcessor, ProxyHandler({}))
            assert b"p.labelkin" in browser.open(address).read()
            for route in ("label", "overview", "assets/look.css", "assets/work.js", "labels.csv"):
                assert browser.open(urljoin(address, route)).read()
        finally:
            server.terminate()


def no_extras():
    assert find_spec("torch") is None
    assert "'media' extra" in labelkin("extract images labelkin-demo --out data", code=2)
    assert "'embed' extra" in labelkin(f"audit {DATA} --embed", code=2)


if __name__ == "__main__":
    assert Path(str(files("labelkin"))).is_relative_to(sys.prefix)
    assert files("labelkin").joinpath("py.typed").is_file()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for check in (an_audit, a_round, the_server, no_extras):
            check()
            print(f"{check.__name__}: passed")
