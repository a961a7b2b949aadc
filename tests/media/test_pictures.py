"""Pictures as evidence in an audit or a project, on PyTorch and on ONNX Runtime."""

import shutil
import subprocess
import sys
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from drawn import drawing, folders

import labelkin
from labelkin.models import pictures
from labelkin.models.batches import Fault
from labelkin.models.pictures import Describer, load_describer
from labelkin.models.pretrained import Model

pytestmark = pytest.mark.filterwarnings("ignore")
SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


@pytest.fixture
def small():
    """The folder of a small, untrained model of the default one's design."""
    torch.manual_seed(0)
    model = transformers.Dinov2Model(transformers.Dinov2Config(image_size=224, **SIZES)).eval()
    model.save_pretrained("small")
    shutil.copy(Model.find(pictures.DEFAULT).file("preprocessor_config.json"), "small")
    return model


@pytest.fixture
def described(monkeypatch):
    """The number of pictures that have reached a network, as a list of ones."""
    seen, prepare = [], Describer.prepare
    monkeypatch.setattr(
        Describer, "prepare", lambda self, view: seen.append(1) or prepare(self, view)
    )
    return seen


def test_a_folder_is_audited_in_one_command_and_each_picture_is_embedded_once(cli, described):
    folders(12)
    drawing(99).save("photos/rectangle/misfiled.png")
    Path("photos/ellipse/broken.jpg").write_bytes(b"\xff\xd8\xff not a picture")
    ran = cli("audit photos --top 1 --report r.html --json")
    assert ran.json["suspects"][0]["id"] == "rectangle/misfiled.png"
    assert "1 picture cannot be read, such as 'photos/ellipse/broken.jpg'" in ran.err
    assert "data:image/jpeg" in Path("r.html").read_text()

    Path("photos/rectangle/misfiled.png").rename("photos/ellipse/back.png")
    cli("init p photos")
    cli("extract images photos --out data --detector none")
    assert len(described) == 25

    Path("new").mkdir()
    drawing(50, "rectangle").save("new/one.png")
    cli("predict p new --out predicted.csv")
    assert list(pd.read_csv("predicted.csv")["predicted"]) == ["rectangle"]
    cli("add p new")
    assert labelkin.Project.open("p").export()["predicted"].iloc[-1] == "rectangle"


def test_a_table_and_a_hugging_face_set_give_the_folders_vectors(small, cli):
    folders(3)
    expected = labelkin.Dataset("photos", embed="small").sources.embeddings
    files = sorted(Path("photos").rglob("*.png"))
    labels = [file.parent.name for file in files]
    paths = [file.relative_to("photos") for file in files]
    pd.DataFrame({"file": paths, "label": labels, "caption": "a shape"}).to_csv("photos/list.csv")
    held = {"photo": [{"bytes": file.read_bytes(), "path": None} for file in files]}
    held = datasets.Dataset.from_dict(held | {"label": labels})
    for data in (
        labelkin.Dataset("photos/list.csv", image="file", embed="small"),
        labelkin.Dataset("photos/list.csv", image="file", text="caption", embed="small"),
        labelkin.Dataset(held.cast_column("photo", datasets.Image()), embed="small"),
    ):
        np.testing.assert_array_equal(data.sources.embeddings, expected)
    assert len(np.unique(expected, axis=0)) == 6

    shutil.copy("photos/list.csv", "moved.csv")
    assert "no picture can be read" in cli("audit moved.csv --image file --embed small", code=2).err


def test_many_decoders_and_a_shrinking_batch_keep_the_order(small, monkeypatch):
    """This is how a run goes on a GPU that is short of memory."""
    folders(10)
    files = sorted(Path("photos").rglob("*.png"))
    for place in (0, 7, 8, 19):
        files[place].write_text(f"broken {place}")
    model = Model.find("small")
    expected = pictures.describe(model, files)

    network = load_describer(model, "auto")
    forward = network._forward

    def cramped(arrays):
        if len(arrays["pixel_values"]) > 3:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return forward(arrays)

    monkeypatch.setattr(network, "_forward", cramped)
    monkeypatch.setattr(network, "decoders", 4)
    monkeypatch.setenv("HF_ASSETS_CACHE", "empty")
    found = pictures.describe(model, files)
    assert [at for at, one in enumerate(found) if isinstance(one, Fault)] == [0, 7, 8, 19]
    for at in set(range(20)) - {0, 7, 8, 19}:
        np.testing.assert_allclose(found[at], expected[at], atol=1e-5)


def test_a_text_model_beside_pictures_still_embeds_the_text():
    items = pd.DataFrame({"file": "none.png", "text": ["one", "two"], "label": ["a", "b"]})
    model = "Xenova/all-MiniLM-L6-v2"
    data = labelkin.Dataset(items, image="file", text="text", embed=model)
    assert data.sources.embeddings.shape == (2, 384)
    with pytest.raises(labelkin.InputError, match="no model for pictures"):
        labelkin.Dataset(items, image="file", embed=model)


def test_an_onnx_file_gives_the_same_vectors_without_pytorch(small):
    folders(3)
    expected = labelkin.Dataset("photos", embed="small").sources.embeddings
    torch.onnx.export(
        small,
        (torch.zeros(2, 3, 224, 224),),
        "small/model.onnx",
        input_names=["pixel_values"],
        output_names=["last_hidden_state", "pooler_output"],
        dynamic_axes={"pixel_values": [0]},
        dynamo=False,
    )
    Path("small/model.safetensors").unlink()
    script = """
import sys, numpy, scipy.stats, labelkin
sys.modules["torch"] = None
numpy.save("found", labelkin.Dataset("photos", embed="small").sources.embeddings)
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (ran.returncode, ran.stderr) == (0, b"")
    np.testing.assert_allclose(np.load("found.npy"), expected, atol=1e-5)


def test_siglip_2_gets_its_mask_and_shapes_and_pools_by_itself():
    model = transformers.Siglip2VisionModel(transformers.Siglip2VisionConfig(**SIZES)).eval()
    processor = transformers.Siglip2ImageProcessorPil()
    for part in (model, processor):
        part.save_pretrained("siglip")
    drawn = [drawing(0, size=(96, 64)), drawing(1, size=(64, 200))]
    files = [Path("wide.png"), Path("tall.png")]
    for picture, file in zip(drawn, files, strict=True):
        picture.save(file)
    with torch.inference_mode():
        expected = model(**processor(drawn, return_tensors="pt")).pooler_output
    np.testing.assert_allclose(pictures.describe(Model.find("siglip"), files), expected, atol=1e-5)
