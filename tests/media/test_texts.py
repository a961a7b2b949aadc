"""Sentence embeddings, against a release's stored vectors and sentence-transformers' own."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from huggingface_hub import snapshot_download
from release.scenarios import RELEASES, sentences
from sentence_transformers import SentenceTransformer

import labelkin
from labelkin.data import embeddings
from labelkin.models import texts
from labelkin.models.batches import cache_folder
from labelkin.models.pretrained import Model

pytestmark = pytest.mark.filterwarnings("ignore")
MINI, EXPORTED = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
NEW = pd.DataFrame({"id": ["w", "l"], "text": ["Warsaw", "leopard"]})


@pytest.fixture
def released():
    return labelkin.Project.open(shutil.copy(RELEASES[0] / "embedded.labelkin", "."))


@pytest.fixture
def encoded(monkeypatch):
    """The texts that have reached a model, each with the model's revision."""
    seen, encode = [], texts.encode

    def watched(model, batch):
        seen.extend((text, model.revision) for text in batch)
        return encode(model, batch)

    monkeypatch.setattr(texts, "encode", watched)
    return seen


@pytest.fixture
def folder():
    """A model with both its weights and an ONNX file."""
    source = snapshot_download(MINI, allow_patterns=["*.json", "model.safetensors"])
    shutil.copytree(source, "model", ignore=shutil.ignore_patterns("onnx"))
    shutil.copy(Model.find(EXPORTED).file("onnx/model.onnx"), "model/model.onnx")
    return Path("model")


def vectors(items, model=EXPORTED, **options):
    return labelkin.Dataset(items, text="text", embed=model, **options).sources.embeddings


def stored(project):
    return project.state().items.sources.embeddings


def change(file, **settings):
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


def assert_as_sentence_transformers(on_onnx):
    expected = SentenceTransformer("model").encode(
        list(sentences()["text"][-5:].str.strip()), normalize_embeddings=True
    )
    np.testing.assert_allclose(vectors(sentences()[-5:], "model"), expected, atol=1e-5)
    assert isinstance(texts.load(Model.find("model"))[0], texts.OnnxEncoder) == on_onnx


# The export states no limit of 256 tokens, so the long text at the end is left out for it.
@pytest.mark.parametrize(("model", "rows"), [("all-MiniLM-L6-v2", 27), (EXPORTED, 26)])
def test_the_vectors_are_those_of_the_release(released, model, rows):
    found = vectors(sentences()[:rows], model)
    np.testing.assert_allclose(found, stored(released)[:rows], atol=1e-5)


def test_a_project_of_the_release_keeps_its_vectors_and_takes_new_items(released):
    before = stored(released)
    released.add(labelkin.Dataset(NEW))
    np.testing.assert_array_equal(stored(released)[:-2], before)
    assert list(released.export()["predicted"][-2:]) == ["city", "animal"]
    assert list(released.classifier().predict(pd.DataFrame({"text": ["giraffe"]}))) == ["animal"]


@pytest.mark.parametrize(("pooling", "on_onnx"), [("cls", 1), ("max", 1), ("lasttoken", 0)])
def test_a_models_own_pooling_applies(folder, pooling, on_onnx):
    (folder / "1_Pooling/config.json").write_text(
        json.dumps({"word_embedding_dimension": 384, "pooling_mode": pooling})
    )
    assert_as_sentence_transformers(on_onnx)


def test_its_prompt_width_and_side_of_truncation_apply(folder):
    own = {"prompts": {"q": "topic: "}, "default_prompt_name": "q", "truncate_dim": 16}
    change(folder / "config_sentence_transformers.json", **own)
    change(folder / "sentence_bert_config.json", max_seq_length=9)
    change(folder / "tokenizer_config.json", truncation_side="left")
    assert_as_sentence_transformers(on_onnx=True)


def test_the_onnx_output_is_chosen_by_its_name(folder, monkeypatch):
    graph = onnx.load(folder / "model.onnx")
    graph.graph.node.append(onnx.helper.make_node("Neg", ["last_hidden_state"], ["other"]))
    graph.graph.output.insert(0, onnx.helper.make_tensor_value_info("other", 1, [None] * 3))
    onnx.save(graph, folder / "model.onnx")
    assert_as_sentence_transformers(on_onnx=True)

    del graph.graph.output[1:]
    onnx.save(graph, folder / "model.onnx")
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(labelkin.InputError, match="gives only other.*embed-torch"):
        vectors(NEW, "model")


def test_e5_gets_its_prefix_except_in_a_project_that_started_without(folder, encoded):
    data = labelkin.Dataset(NEW[:1], text="text", embed=str(folder.rename("e5-small-v2")))
    labelkin.Project.create("p", data).add(labelkin.Dataset(NEW[1:]))
    assert [text for text, _ in encoded] == ["query: Warsaw", "query: leopard"]

    # Earlier releases stored the bare revision, or none.
    items, roles = data.sources.items, data.sources.roles
    for text, revision in (("Oslo", encoded[0][1]), ("Rome", None)):
        embeddings.embed(replace(items, frame=items.frame.assign(text=text)), roles, revision)
        assert encoded[-1][0] == text


def test_the_default_model_knows_words_that_no_two_items_share_in_other_languages(cli):
    stray = pd.DataFrame({"text": ["обезьяна"], "label": ["city"]})  # a monkey
    pd.concat([sentences()[:24], stray]).to_csv("items.csv", index=False)
    found = cli("audit items.csv --embed --text text --top 1 --json").json
    assert found["suspects"][0]["id"] == "24"
    assert f"at revision {Model.find(texts.DEFAULT).revision}" in json.dumps(found)


def test_each_text_is_embedded_once(encoded):
    first = vectors(pd.DataFrame({"text": ["one", "two", "one"]}))
    second = vectors(pd.DataFrame({"text": ["three", "two", "one"]}))
    assert [text for text, _ in encoded] == ["one", "two", "three"]
    np.testing.assert_array_equal(second[1:], first[1:])


def test_work_goes_on_without_a_cache(caplog):
    expected = vectors(NEW)
    (file,) = cache_folder().glob("*.sqlite")
    file.write_text("no database, though long enough to be taken for one" * 9)
    np.testing.assert_allclose(vectors(NEW), expected, atol=1e-6)
    assert "not cached" in caplog.text


def test_a_project_stays_at_its_revision_when_the_hub_moves_on(monkeypatch, encoded):
    project = labelkin.Project.create("p", labelkin.Dataset(NEW, text="text", embed=EXPORTED))
    first, asked = Model.find(EXPORTED), []
    assert Model.find(f"{EXPORTED}@{first.revision}") == first
    monkeypatch.setattr(Model, "find", lambda name, revision: asked.append(revision) or first)
    project.add(labelkin.Dataset(pd.DataFrame({"id": ["o"], "text": ["Oslo"]})))
    assert (asked, encoded[-1]) == ([first.revision], ("Oslo", first.revision))


def test_a_folder_that_has_changed_is_refused_by_its_project(folder):
    project = labelkin.Project.create("p", labelkin.Dataset(NEW[:1], text="text", embed="model"))
    (folder / "README.md").write_text("no part of the model")
    project.add(labelkin.Dataset(NEW[1:]))
    change(folder / "sentence_bert_config.json", max_seq_length=4)
    with pytest.raises(labelkin.InputError, match="has changed since the project started"):
        project.add(labelkin.Dataset(NEW.assign(id=["a", "b"])))


def test_a_model_that_cannot_run_is_explained(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    (folder / "model.onnx").write_text("cut short")
    with pytest.raises(labelkin.InputError, match="Cannot load the model"):
        vectors(NEW, "model")
    (folder / "model.onnx").unlink()
    with pytest.raises(labelkin.InputError, match="no ONNX file.*embed-torch"):
        vectors(NEW, "model")


def test_a_cluster_gives_the_same_vectors(released, monkeypatch):
    monkeypatch.setattr(texts, "CHUNK", 10)
    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster):
        found = vectors(sentences(), MINI, scheduler=cluster.scheduler_address)
        released.add(labelkin.Dataset(NEW, scheduler=cluster.scheduler_address))
        # Three chunks and then one, each time with a task that carries the work to the cluster.
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) == 4 + 2
    np.testing.assert_allclose(found, stored(released)[:-2], atol=1e-5)
