"""Small models of other designs, as sentence-transformers saves and runs them: make test-torch"""

import sys

import numpy as np
import pytest
import torch
import transformers
from release.scenarios import sentences
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

import labelkin
from labelkin.models.embedding import SUGGESTED, encoders
from labelkin.models.embedding.model import Model

pytestmark = pytest.mark.filterwarnings("ignore")


def assert_same(pooling, on_onnx, dense=False, **options):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "intermediate_size": 48}
    bert = transformers.BertModel(transformers.BertConfig(num_attention_heads=4, **sizes))
    for weights in bert.parameters():  # biases start at zero, which would hide a misplaced one
        torch.nn.init.normal_(weights, std=0.3)
    bert.save_pretrained("plain")
    transformers.AutoTokenizer.from_pretrained(SUGGESTED).save_pretrained("plain")
    name = "plain"
    if pooling:
        modules = [Transformer("plain", max_seq_length=20), Pooling(32, pooling)]
        modules += [Dense(32, 8)] if dense else []
        SentenceTransformer(modules=modules, **options).save(name := "tuned")
    texts = list(sentences()["text"].str.strip())
    expected = SentenceTransformer(name).encode(texts, normalize_embeddings=True)
    found = labelkin.Dataset(sentences(), text="text", embed=name)._sources.embeddings
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert isinstance(encoders._load(Model.find(name)), encoders.OnnxEncoder) == on_onnx


@pytest.mark.parametrize("pooling", ["mean", "cls", "max", None])
def test_poolings(pooling):
    assert_same(pooling, on_onnx=True)


def test_a_default_prompt_and_a_shortened_vector():
    assert_same("mean", True, prompts={"q": "query: "}, default_prompt_name="q", truncate_dim=16)


def test_other_designs_run_on_pytorch():
    assert_same("mean", on_onnx=False, dense=True)


def test_an_environment_set_up_for_the_first_release_still_embeds(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert_same("weightedmean", on_onnx=False)
    assert_same("mean", on_onnx=False)
