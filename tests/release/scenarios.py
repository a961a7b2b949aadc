"""What users' programs do, through the public interface alone, so that any release can run it."""

import http.client
import json
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

import labelkin

RELEASES = sorted(path.parent for path in Path(__file__).resolve().parent.glob("*/routes.txt"))
ANIMALS = "dog cat horse sheep goat rabbit tiger wolf zebra camel donkey otter"
CITIES = "Paris London Berlin Madrid Rome Vienna Oslo Lisbon Tokyo Cairo Lima Delhi"


def sentences():
    """Among them are capitals, accents, no text at all, and more than a model reads."""
    odd = ["  Crème BRÛLÉE, 北京!\n", "", "a long walk to the river " * 60 + "zebra " * 60]
    labels = ["animal"] * 12 + ["city"] * 12 + [""] * 3
    return pd.DataFrame({"text": [*ANIMALS.split(), *CITIES.split(), *odd], "label": labels})


def tables():
    """By name, items with the options that describe them."""
    rng, size = np.random.default_rng(0), 30
    labels = pd.DataFrame(
        {"id": [f"i{row}" for row in range(size)], "label": ["a", "b"] * 13 + [""] * 4}
    )

    def table(*names, **more):
        numbers = rng.normal(np.arange(size)[:, None] % 2, 1, (size, len(names))).round(2)
        return pd.concat([labels, pd.DataFrame(numbers, columns=names)], axis=1).assign(**more)

    def run(stem, length=40):
        return [f"{stem}{number}" for number in range(length)]

    words, shade = [f"row {row} of thirty" for row in range(size)], ["red", "green", "blue"] * 10
    found = {"attributes": pd.DataFrame({"id": labels["id"], "attribute": shade})}
    context = {"use": "*", "text": "note", "group": "shade", "start": "x39"}
    return {
        "a run": (table(*run("x")), {}),
        "two runs": (table(*run("x", 5), *run("y"), *run("x")[5:]), {}),
        "a run among others": (table("age", *run("x"), note=words, shade=shade), {}),
        "a run with a role": (table(*run("x"), note=words, shade=shade), context),
        "positions": (table(*run("x"), "u", "v"), {"position": "u,v", "radius": 1}),
        "our own names": (table("score", "round", "x0 to x39", *run("x")), {}),
        "attributes": (table("attributes", "attributes found", "size"), found),
    }


def handed_out(name, items, options):
    """A batch and a review sheet as a program reads them."""
    data = labelkin.Dataset(items, **options)
    batch = labelkin.Project.create(f"{name}.labelkin", data).ask(3, out=f"{name} batch.csv")
    labelkin.audit(data).to_sheet(f"{name} sheet.csv")
    files = {kind: pd.read_csv(f"{name} {kind}.csv") for kind in ("batch", "sheet")}
    return {"frame": batch} | files


class Client:
    """A program that speaks to a server, and notes the shape of every reply as `facts`."""

    def __init__(self, address):
        self.port, self.cookie, self.facts = urlsplit(address).port, "", set()
        self.send("the address", "/?" + urlsplit(address).query)

    def send(self, name, path, body=None, whole=False):
        """Only the keys at the top are noted, unless the `whole` reply is asked for."""
        headers = {"Cookie": self.cookie, "Content-Type": "application/json"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            response = connection.getresponse()
            content = response.read()
        self.cookie = response.getheader("Set-Cookie", self.cookie).partition(";")[0]
        kind = response.getheader("Content-Type", "").partition(";")[0]
        name = f"{'POST' if body else 'GET'} {path.partition('?')[0]} ({name})"
        self.facts.add(
            f"{name}: {response.status} {kind if response.status != 404 else ''}".strip()
        )
        if kind != "application/json" or response.status == 422:
            return content
        reply = json.loads(content)
        self.facts.update(
            shape(f"{name} ", reply) if whole else (f"{name} .{key}" for key in reply or [])
        )
        return reply


def shape(name, value):
    """Every key and the type below it. What is null or empty today may be anything tomorrow."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield f"{name}.{key}"
            yield from shape(f"{name}.{key}", part)
    elif isinstance(value, list):
        for part in value:
            yield from shape(f"{name}[]", part)
    elif value is not None:
        yield f"{name}: " + {str: "text", bool: "boolean"}.get(type(value), "number")


def converse(client):
    """Every route and field of the first release, on the recorded project."""
    for path in ("/", "/review", "/label", "/overview", "/labels.csv", "/picture?id=p0"):
        client.send("page", path)
    for name in ("look.css", "work.css", "case.js", "work.js"):
        client.send("page", f"/assets/{name}")
    client.send("unknown id", "/picture?id=ghost")
    for mode in ("label", "review"):
        visit = {"tab": "t", "mode": mode, "annotator": "eve"}
        item = client.send(mode, "/api/next", visit, whole=True)["item"]
        other = client.send("skip", "/api/next", visit | {"skip": item["id"]})["item"]
        assert other["id"] != item["id"]
        back = client.send("skip", "/api/undo", visit | {"event": None, "item": item})
        assert back["item"]["id"] == item["id"]
        answer = visit | {"key": mode, "id": item["id"], "label": "Other"}
        client.send("unknown id", "/api/answer", answer | {"id": "ghost", "label": "Theory"})
        client.send("unknown class", "/api/answer", answer | {"label": "Unheard of"})
        new = answer | {"new": True, "random": False, "drawn": []}
        event = client.send("new class", "/api/answer", new)["event"]
        assert client.send("again", "/api/answer", new)["event"] == event
        back = client.send("answer", "/api/undo", visit | {"event": event, "item": item})
        assert back["item"]["id"] == item["id"]
        aside = answer | {"key": f"{mode} 2", "label": ""}
        event = client.send("no class fits", "/api/answer", aside)["event"]
        unnamed = {"tab": "t", "mode": mode, "event": event, "item": item}
        back = client.send("no annotator", "/api/undo", unnamed | {"skip": item["id"]})
        assert back["item"]["id"] != item["id"]
        client.send("no answer", "/api/undo", visit | {"event": 1, "item": item})
    client.send("no mode", "/api/next", {"tab": "t"})
