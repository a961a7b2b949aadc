"""Images a second: labelkin's extraction beside a bare loop over the same loaded models.

python benchmarks/extraction.py FOLDER [--images 48]
"""

import argparse
import tempfile
import time
from pathlib import Path

import torch
from PIL import Image

from labelkin.media import images, jobs, models
from labelkin.media.extraction import Extraction

CHOSEN = models.Models("facebook/dinov2-small", "facebook/detr-resnet-50", "cpu")


@torch.inference_mode()
def bare(todo):
    for_features, describer = CHOSEN._load(CHOSEN.features, detector=False)
    for_objects, detector = CHOSEN._load(CHOSEN.detector, detector=True)
    for job in todo:
        picture = Image.open(job.path).convert("RGB")
        describer(**for_features(images=picture, return_tensors="pt"))
        size = models.detection_size(for_objects, picture.size)
        detector(**for_objects(images=picture, return_tensors="pt", **size))


def ours(todo):
    with tempfile.TemporaryDirectory() as folder:
        Extraction(images.extract, images.BATCH, CHOSEN).run(todo, Path(folder))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=48)
    asked = parser.parse_args()
    todo = jobs.from_folders(asked.folder, "image", images.SUFFIXES).jobs
    todo, rates = todo[:: max(len(todo) // asked.images, 1)][: asked.images], {}
    bare(todo[:2])
    for work in (bare, ours):
        start = time.perf_counter()
        work(todo)
        rates[work] = len(todo) / (time.perf_counter() - start)
    print(
        f"labelkin {rates[ours]:.2f}, bare loop {rates[bare]:.2f}: "
        f"ratio {rates[ours] / rates[bare]:.2f}"
    )


if __name__ == "__main__":
    main()
