"""Sentence embeddings on ONNX Runtime, against the vectors that a release made with PyTorch."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from huggingface_hub import constants
from release.scenarios import RELEASES, sentences

import labelkin
from labelkin.models import embedding
from labelkin.models.embedding import SUGGESTED
from labelkin.models.embedding.model import Model

pytestmark = pytest.mark.filterwarnings("ignore")
NEW = pd.DataFrame({"id": ["w", "l"], "text": ["Warsaw", "leopard"]})


@pytest.fixture(autouse=True)
def _without_sentence_transformers(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)


@pytest.fixture
def released():
    return labelkin.Project.open(shutil.copy(RELEASES[0] / "embedded.labelkin", "."))


@pytest.fixture
def encoded(monkeypatch):
    """The texts that have reached a model, each with the model's revision."""
    seen, encode = [], embedding.encode

    def watched(model, texts):
        seen.extend((text, model.revision) for text in texts)
        return encode(model, texts)

    monkeypatch.setattr(embedding, "encode", watched)
    return seen


@pytest.fixture
def folder():
    source = Model.find(SUGGESTED).folder("model.safetensors")
    return Path(shutil.copytree(source, "model"))


def vectors(items, model=SUGGESTED, **options):
    return labelkin.Dataset(items, text="text", embed=model, **options)._sources.embeddings


def stored(project):
    return project._state().items.sources.embeddings


@pytest.mark.parametrize(
    ("model", "rows"),
    # The last is an ONNX export. It states no limit of 256 tokens, so the long text is left out.
    [(SUGGESTED, 27), ("all-MiniLM-L6-v2", 3), ("Xenova/all-MiniLM-L6-v2", 26)],
)
def test_the_vectors_are_those_of_the_release(released, model, rows):
    found = vectors(sentences()[:rows], model)
    np.testing.assert_allclose(found, stored(released)[:rows], atol=1e-5)


def test_a_project_of_the_release_keeps_its_vectors_and_takes_new_items(released):
    before = stored(released)
    released.add(labelkin.Dataset(NEW))
    np.testing.assert_array_equal(stored(released)[:-2], before)
    assert list(released.export()["predicted"][-2:]) == ["city", "animal"]
    assert list(released.classifier().predict(pd.DataFrame({"text": ["giraffe"]}))) == ["animal"]


def test_embeddings_know_words_that_no_two_items_share():
    items = pd.concat([sentences()[:24], pd.DataFrame({"text": ["monkey"], "label": ["city"]})])
    audit = labelkin.audit(labelkin.Dataset(items, text="text", embed=SUGGESTED))
    assert audit.findings["id"][0] == "24"
    assert f"at revision {Model.find(SUGGESTED).revision}" in json.dumps(audit.summary())


def test_each_text_is_embedded_once(encoded):
    first = vectors(pd.DataFrame({"text": ["one", "two", "one"]}))
    second = vectors(pd.DataFrame({"text": ["three", "two", "one"]}))
    assert [text for text, _ in encoded] == ["one", "two", "three"]
    np.testing.assert_array_equal(second[1:], first[1:])


def test_work_goes_on_without_a_cache(caplog):
    expected = vectors(NEW)
    (file,) = Path(constants.HF_ASSETS_CACHE).rglob("*.sqlite")
    file.write_text("no database, though long enough to be taken for one" * 9)
    np.testing.assert_allclose(vectors(NEW), expected, atol=1e-6)
    assert "not cached" in caplog.text


def test_a_project_stays_at_its_revision_when_the_hub_moves_on(monkeypatch, encoded):
    project = labelkin.Project.create("p", labelkin.Dataset(NEW, text="text", embed=SUGGESTED))
    first, asked = Model.find(SUGGESTED), []
    assert Model.find(f"{SUGGESTED}@{first.revision}") == first
    monkeypatch.setattr(Model, "find", lambda name, revision: asked.append(revision) or first)
    project.add(labelkin.Dataset(pd.DataFrame({"id": ["o"], "text": ["Oslo"]})))
    assert (asked, encoded[-1]) == ([first.revision], ("Oslo", first.revision))


def test_a_folder_that_has_changed_is_refused_by_its_project(folder):
    project = labelkin.Project.create("p", labelkin.Dataset(NEW[:1], text="text", embed="model"))
    (folder / "README.md").write_text("no part of the model")
    project.add(labelkin.Dataset(NEW[1:]))
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 4}')
    with pytest.raises(labelkin.InputError, match="has changed since the project started"):
        project.add(labelkin.Dataset(NEW.assign(id=["a", "b"])))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        (
            "1_Pooling/config.json",
            '{"pooling_mode": "lasttoken"}',
            "lasttoken.*embed-torch",
        ),
        ("model.safetensors", "cut short", "Cannot load the model"),
    ],
)
def test_a_model_that_cannot_run_is_explained(folder, file, content, message):
    (folder / file).write_text(content)
    with pytest.raises(labelkin.InputError, match=message):
        vectors(NEW, "model")


def test_a_cluster_gives_the_same_vectors(released, monkeypatch):
    monkeypatch.setattr(embedding, "TEXTS_AT_ONCE", 10)
    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster):
        found = vectors(sentences(), scheduler=cluster.scheduler_address)
        released.add(labelkin.Dataset(NEW, scheduler=cluster.scheduler_address))
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) == 3 + 1
    np.testing.assert_allclose(found, stored(released)[:-2], atol=1e-5)
