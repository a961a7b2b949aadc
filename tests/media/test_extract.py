"""The real models, on a few small generated files."""

import os
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from distributed import LocalCluster
from drawn import drawing, folders, video
from PIL import Image, ImageDraw

from labelkin.io import limits
from labelkin.models import pictures, videos
from labelkin.models.batches import Cache, compute
from labelkin.models.pictures import Describer, load_describer
from labelkin.models.pretrained import Model
from labelkin.models.videos import Segment

pytestmark = pytest.mark.filterwarnings("ignore")
DINO = "facebook/dinov2-small"
CLUSTER = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}


def test_class_folders_to_an_audit_with_bad_files_skipped(cli, monkeypatch):
    folders(12)
    drawing(99).save("photos/rectangle/misfiled.png")
    Path("photos/ellipse/broken.jpg").write_bytes(b"\xff\xd8\xff not a picture")
    Image.new("RGB", (500, 500)).save("photos/ellipse/huge.png")
    monkeypatch.setattr(limits, "PIXELS", 100_000)
    ran = cli("extract images photos --out data --detector none")
    assert list(pd.read_csv("data/skipped.csv")["id"]) == ["ellipse/broken.jpg", "ellipse/huge.png"]
    assert "over the limit" in ran.err
    found = cli(
        "", *shlex.split(ran.out.splitlines()[-1])[1:], "--top", 1, "--report", "r.html", "--json"
    ).json
    assert found["suspects"][0]["id"] == "rectangle/misfiled.png"
    assert "data:image/jpeg" in Path("r.html").read_text()


def test_rotation_greyscale_alpha_and_cmyk_look_like_the_plain_picture(cli):
    plain = drawing(0).convert("L").convert("RGB")
    exif = Image.Exif()
    exif[0x0112] = 6
    plain.save("plain.png")
    plain.rotate(90, expand=True).save("turned.png", exif=exif)
    plain.convert("L").save("grey.png")
    Image.fromarray(np.asarray(plain)[..., 0].astype(np.uint16) * 257).save("deep.png")
    plain.convert("CMYK").save("print.tiff")
    clear = np.asarray(plain.convert("RGBA")).copy()
    clear[clear[..., 0] == 255] = 0
    Image.fromarray(clear).save("clear.png")
    drawing(1).save("other.png")
    names = [
        "plain.png",
        "turned.png",
        "grey.png",
        "deep.png",
        "print.tiff",
        "clear.png",
        "other.png",
    ]
    pd.DataFrame({"path": names, "note": "kept"}).to_csv("list.csv", index=False)
    cli("extract images list.csv --out data --detector none")
    features = np.load("data/features.npy")
    assert list(abs(features - features[0]).max(axis=1) < 1e-2) == [True] * 6 + [False]
    assert set(pd.read_csv("data/items.csv")["note"]) == {"kept"}


def test_the_detector_finds_a_stop_sign(cli):
    image = Image.new("RGB", (320, 320), "skyblue")
    pen = ImageDraw.Draw(image)
    pen.rectangle((153, 160, 167, 320), fill="grey")
    pen.regular_polygon((160, 120, 90), 8, fill=(200, 20, 30), outline="white", width=5)
    pen.text((160, 120), "STOP", fill="white", anchor="mm", font_size=54, stroke_width=1)
    Path("photos").mkdir()
    image.save("photos/sign.png")
    cli("extract images photos --out data --model none")
    found = pd.read_csv("data/attributes.csv").set_index("attribute")
    assert found["confidence"]["stop sign"] > 0.9
    assert not Path("data/features.npy").exists()


def test_a_changed_file_or_model_is_done_again(cli, monkeypatch):
    folders(2)
    network, seen = load_describer(Model.find(DINO), "auto"), []
    for part in (network.processor, network.network):
        part.save_pretrained("local")
    prepare = Describer.prepare
    monkeypatch.setattr(Describer, "prepare", lambda *args: seen.append(1) or prepare(*args))

    def extracted():
        seen.clear()
        cli("extract images photos --out data --model local --detector none")
        return len(seen)

    assert [extracted(), extracted()] == [4, 0]
    drawing(50).save("photos/ellipse/0.png")
    assert extracted() == 1
    Path("local/config.json").write_text(Path("local/config.json").read_text() + " ")
    assert extracted() == 4


def test_a_cluster_gives_the_same_files(cli, monkeypatch):
    folders(3)
    monkeypatch.setattr(pictures, "CHUNK", 2)
    cli("extract images photos --out alone --detector none")
    monkeypatch.setenv("HF_ASSETS_CACHE", "empty")
    with LocalCluster(processes=False, protocol="tcp", **CLUSTER) as cluster:
        options = f"--detector none --scheduler {cluster.scheduler_address}"
        cli(f"extract images photos --out cluster {options}")
        # Three chunks, and one task that carries the work to the cluster.
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) == 3 + 1
    assert Path("alone/items.csv").read_bytes() == Path("cluster/items.csv").read_bytes()
    np.testing.assert_allclose(
        np.load("cluster/features.npy"), np.load("alone/features.npy"), atol=1e-4
    )


def test_the_work_of_a_worker_that_dies_goes_to_the_others():
    died = Path("died").absolute()

    def work(numbers):
        if 3 in numbers and not died.exists():
            died.touch()
            os._exit(1)
        return [bytes([2 * number]) for number in numbers]

    inputs = {bytes([number]): number for number in range(8)}
    with LocalCluster(**CLUSTER) as cluster:
        found = compute(work, inputs, Cache("test", ""), "Testing", 2, cluster.scheduler_address)
    assert died.exists()
    assert found == {key: bytes([2 * number]) for key, number in inputs.items()}


@pytest.mark.parametrize("name", ["clip.mp4", "clip.avi", "clip.mkv"])
def test_a_segment_is_every_fourth_frame_from_its_start_to_its_end(name):
    video(name, 60)
    for segment in (Segment(Path(name), 33, 45), Segment(Path(name), 3.3, 4.5, seconds=True)):
        assert [np.mean(frame) / 4 for frame in videos.frames(segment, 4)] == pytest.approx(
            [33, 37, 41, 45], abs=0.8
        )


def test_clips_have_16_frames_at_a_stride_of_8_and_a_short_segment_is_one():
    assert [(clip[0], clip[-1]) for clip in videos.clips(range(39), 1)] == [
        (0, 15),
        (8, 23),
        (16, 31),
    ]
    assert list(videos.clips(range(0, 24, 4), 4)) == [[0, 4, 8, 12], [8, 12, 16, 20]]
    assert list(videos.clips([0, 2, 4], 2)) == [[0, 2, 4]]
    assert list(videos.clips([], 2)) == []


def greys(*numbers):
    return [Image.new("RGB", (256, 256), (4 * number,) * 3) for number in numbers]


def extracted_from_greys(cli, length, model):
    Path("clips").mkdir()
    video("clips/grey.avi", length, "rawvideo", "bgr24")
    ran = cli(f"extract videos clips --out data --model {model} --detector none")
    return np.load("data/features.npy")[0], ran.out


def test_the_video_model_sees_every_other_frame_and_its_clips_are_max_pooled(cli, xclip):
    found, said = extracted_from_greys(cli, 24, xclip)
    loaded = load_describer(Model.find(xclip), "auto")
    processor, model = loaded.processor, loaded.network
    clips = [greys(*range(0, 16, 2)), greys(*range(8, 24, 2))]
    with torch.inference_mode():
        pixels = processor(clips, return_tensors="pt")["pixel_values"]
        first, second = model.get_video_features(pixels).pooler_output.numpy()
    np.testing.assert_allclose(found, np.maximum(first, second), atol=1e-3)
    assert f"the video model {xclip}" in said


def test_a_video_model_of_16_frames_gets_a_short_segment_stretched(cli):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = transformers.VideoMAEModel(transformers.VideoMAEConfig(**sizes)).eval()
    processor = transformers.VideoMAEImageProcessorPil()
    for part in (model, processor):
        part.save_pretrained("local")
    found, _ = extracted_from_greys(cli, 4, "local")
    clip = greys(*[0] * 4, *[1] * 4, *[2] * 4, *[3] * 4)
    with torch.inference_mode():
        states = model(**processor([clip], return_tensors="pt")).last_hidden_state[0].numpy()
    np.testing.assert_allclose(found, np.append(states[0], states.mean(axis=0)), atol=1e-4)

    folders(1)
    assert "is a video model" in cli("extract images photos --out more --model local", code=2).err


def test_an_image_model_gives_the_mean_and_spread_of_a_clips_frames(cli):
    found, said = extracted_from_greys(cli, 24, DINO)
    network = load_describer(Model.find(DINO), "auto")
    rows = np.array(list(network.run(map(network.prepare, greys(0, 4, 8, 12, 16, 20)))))
    clips = [np.append(clip.mean(axis=0), clip.std(axis=0)) for clip in (rows[:4], rows[2:])]
    np.testing.assert_allclose(found, np.maximum(*clips), atol=1e-3)
    assert "pooled frame features" in said


def test_segments_pass_their_times_through_to_the_audit(cli):
    video("clip.mp4", 30)
    Path("bad.mp4").write_text("no video")
    segments = {
        "video": ["clip.mp4"] * 3 + ["bad.mp4"],
        "sequence": "a",
        "start": [0, 12, 99, 0],
        "end": [5, 20, 120, 5],
    }
    pd.DataFrame(segments).to_csv("list.csv", index=False)
    ran = cli(f"extract videos list.csv --out data --model {DINO}")
    assert "--sequence sequence --start start --end end" in ran.out
    items = pd.read_csv("data/items.csv")
    assert (
        list(items["start"]),
        len(np.load("data/features.npy")),
        len(pd.read_csv("data/skipped.csv")),
    ) == ([0, 12], 2, 2)
    assert Path("data", items["image"][0]).exists()


def test_a_model_that_cannot_be_loaded_is_named(cli):
    folders(1)
    assert (
        "Cannot load the model 'photos'"
        in cli("extract images photos --out data --model photos", code=2).err
    )
