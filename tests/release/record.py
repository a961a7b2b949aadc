"""Keep the projects that a release stores, for every later release to be tested against.

With that release and its `embed` extra installed:
PYTHONPATH=tests python tests/release/record.py VERSION
"""

import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from made_up import CLASSES, world
from PIL import Image
from release.scenarios import sentences
from structured_data import joined, stories

import labelkin
from labelkin.campaign import page_answers, store
from labelkin.campaign.page_answers import Change, PageAnswer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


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
    with store.transaction(project.path, write=True) as opened:  # as the pages do
        for trusted, name in ((True, "p10"), (False, "p69")):
            page_answers.record(
                opened, Change(name, "di", trusted, [PageAnswer(name, truth[name])])
            )
    project.answer(answers(project.ask(5))[:2], annotator="cy")
    return project


def reviewed(path):
    """Spot checks that count."""
    data = world(120, noise=0.2)
    project = labelkin.Project.create(path, labelkin.Dataset(data.items, text="text"))
    sheet = project.ask(60, review=True)
    verdicts = sheet["id"].map(dict(zip(data.items["id"], data.truth, strict=True)))
    project.answer(sheet.assign(verdict=verdicts), annotator="di", trusted=True)
    return project


def sets(path):
    """Several labels an item."""
    items = joined(stories(40))
    items.loc[34:, "label"] = ""
    project = labelkin.Project.create(path, labelkin.Dataset(items, text="text", multi_label=True))
    answers = pd.DataFrame(
        {"id": ["s35", "s36", "s0"], "label": ["wheat, grain", "oil", "grain|wheat"]}
    )
    project.answer(answers[:2], annotator="cy")
    project.answer(answers[2:], annotator="di", trusted=True)
    return project


def record(folder):
    for make, prefix, tables in (
        (campaign, "", ["history", "export", "waiting"]),
        (reviewed, "reviewed-", ["history"]),
        (sets, "sets-", ["history", "export"]),
    ):
        project = make(f"{make.__name__}.labelkin")
        shutil.copy(project.path, folder)
        for name in tables:
            getattr(project, name)().to_csv(folder / f"{prefix}{name}.csv", index=False)
    embedded = labelkin.Dataset(sentences(), text="text", embed=MODEL)
    shutil.copy(labelkin.Project.create("embedded.labelkin", embedded).path, folder)


if __name__ == "__main__":
    target = Path(__file__).resolve().with_name(sys.argv[1])
    target.mkdir()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        record(target)
