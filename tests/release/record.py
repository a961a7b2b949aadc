"""Keep what a release wrote and answered, for every later one to be tested against.

With that release and its `embed` extra installed:
PYTHONPATH=tests python tests/release/record.py VERSION
"""

import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from made_up import CLASSES, world
from PIL import Image
from release.scenarios import Client, converse, handed_out, sentences, tables

import labelkin

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


@contextmanager
def served(path):
    call = [sys.executable, "-u", "-m", "labelkin", "serve", path, "--port", "0"]
    with subprocess.Popen(call, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Client(next(line for line in server.stdout if "http://" in line).strip())
        finally:
            server.terminate()


def campaign(path):
    """Every kind of evidence, and every kind of event."""
    data, rng = world(70, noise=0.15), np.random.default_rng(0)
    truth = dict(zip(data.items["id"], data.truth, strict=True))
    Image.new("RGB", (8, 8), "teal").save("photo.png")
    items = data.items.assign(
        label=data.items["label"].where(data.items.index < 45, ""),
        size=rng.normal(size=70).round(2),
        shade=rng.choice(["light", "dark"], 70),
        site=rng.choice(["north", "south", "west"], 70),
        time=np.arange(70) * 3,
        who=["ann", "bob"] * 35,
        sure=data.items.index < 5,
        file=["photo.png"] * 3 + [""] * 67,
    )
    probs = pd.DataFrame(rng.dirichlet([9] * 3, 70), columns=CLASSES).assign(id=items["id"])
    roles = {"text": "text", "use": ["size", "shade"], "group": "site", "start": "time"}
    roles |= {"annotator": "who", "trusted": "sure", "image": "file"}

    def dataset(rows):
        return labelkin.Dataset(
            items[rows], features=data.features[rows], probs=probs[rows], **roles
        )

    def answers(batch):
        return batch.assign(label=batch["id"].map(truth))

    project = labelkin.Project.create(path, dataset(slice(60)), classes=["Spare"], seed=3)
    project.add(dataset(slice(60, 70)), links=data.links, attributes=data.attributes)
    project.add(links=data.links[:20].assign(type="cites"))
    project.answer(answers(project.ask(6)), annotator="cy")
    project.answer(pd.DataFrame({"id": ["p7"], "label": ["Vision"]}), annotator="a slip")
    project.undo()
    verdicts = {"id": ["p8", "p9"], "label": [truth["p8"], "no class fits"]}
    project.answer(pd.DataFrame(verdicts), annotator="di", trusted=True)
    with served(path) as client:
        for mode, name in (("review", "p10"), ("label", "p69")):
            visit = {"tab": "t", "mode": mode, "annotator": "di", "key": name, "random": True}
            client.send("", "/api/answer", visit | {"id": name, "label": truth[name]})
    project.answer(answers(project.ask(5))[:2], annotator="cy")
    return project


def record(folder):
    project = campaign("campaign.labelkin")
    shutil.copy(project.path, folder)
    for name in ("history", "export", "waiting"):
        getattr(project, name)().to_csv(folder / f"{name}.csv", index=False)
    with served("campaign.labelkin") as client:
        converse(client)
    (folder / "routes.txt").write_text("".join(f"{fact}\n" for fact in sorted(client.facts)))
    columns = [
        f" {json.dumps(f'{name}: {kind}')}: {json.dumps(list(table))}"
        for name, (items, options) in tables().items()
        for kind, table in handed_out(name, items, options).items()
    ]
    (folder / "columns.json").write_text("{\n" + ",\n".join(columns) + "\n}\n")
    embedded = labelkin.Dataset(sentences(), text="text", embed=MODEL)
    shutil.copy(labelkin.Project.create("embedded.labelkin", embedded).path, folder)


if __name__ == "__main__":
    target = Path(__file__).resolve().with_name(sys.argv[1])
    target.mkdir()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        record(target)
