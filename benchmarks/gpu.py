"""labelkin's models on a GPU: their speed beside a bare loop, and their results beside the CPU's.

    python benchmarks/gpu.py features facebook/dinov2-small PHOTOS
    python benchmarks/gpu.py objects facebook/detr-resnet-50 PHOTOS
    python benchmarks/gpu.py texts sentence-transformers/all-MiniLM-L6-v2 ITEMS.csv

Both sides start with the model loaded, and labelkin with an empty cache, which it fills. The last
step takes away most of the GPU's memory, to show that a run recovers with the same results.
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image

from labelkin.models import pictures, texts
from labelkin.models.batches import chunked
from labelkin.models.pictures import LEAST_CONFIDENCE, detection_size, load_describer, load_detector
from labelkin.models.pretrained import Model, quiet_transformers

RUNS, COMPARED = 3, 200


def uncached(function, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HF_ASSETS_CACHE"] = folder
        return function(*arguments)


def speed(name, function, items):
    """Print the median rate of a few runs, after a short one that warms the GPU up."""
    uncached(function, items[:COMPARED])
    seconds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        uncached(function, items)
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    print(f"{name}: {len(items) / statistics.median(seconds):,.0f} a second", flush=True)


def bare_pictures(network, batch):
    """What a user would write, with the processor that Transformers picks."""
    processor = quiet_transformers().AutoImageProcessor.from_pretrained(network.name_or_path)

    def run(paths):
        for some in chunked(paths, batch):
            opened = [Image.open(path).convert("RGB") for path in some]
            detects = hasattr(processor, "post_process_object_detection")
            size = detection_size(processor, opened[0].size) if detects else {}
            with torch.inference_mode():
                outputs = network(**processor(opened, return_tensors="pt", **size).to("cuda"))
            if detects:
                processor.post_process_object_detection(outputs, LEAST_CONFIDENCE)
            else:
                outputs.last_hidden_state[:, 0].cpu()

    return run


def compare_vectors(first, second):
    first, second = (one / np.linalg.norm(one, axis=1, keepdims=True) for one in (first, second))
    distance = np.linalg.norm(first - second, axis=1).max()
    return f"the largest distance between unit vectors is {distance:.1g}"


def compare_objects(first, second):
    kinds = [[{name for name, _ in found} for found in side] for side in (first, second)]
    same = sum(one == other for one, other in zip(*kinds, strict=True))
    found = sum(map(len, first))
    return f"{same} of {len(first)} pictures have the same kinds of object, of {found} found"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kind", choices=["features", "objects", "texts"])
    parser.add_argument("model", type=Model.find)
    parser.add_argument("source", type=Path)
    kind, model, source = vars(parser.parse_args()).values()
    print(torch.cuda.get_device_name(), "with", os.cpu_count(), "cores")

    if kind == "texts":
        from sentence_transformers import SentenceTransformer

        items, compare = pd.read_csv(source)["text"].unique().tolist(), compare_vectors
        network = SentenceTransformer(model.name).float()
        bare = {n: lambda some, n=n: network.encode(some, batch_size=n) for n in (32, 512)}

        def ours(some, device="cuda"):
            if device == "cpu":
                return SentenceTransformer(model.name, device="cpu").float().encode(some)
            return texts.embed_texts(model, some)

    else:
        items = sorted(source.rglob("*.jpg"))
        load, find, compare = {
            "features": (load_describer, pictures.describe, compare_vectors),
            "objects": (load_detector, pictures.detect, compare_objects),
        }[kind]
        bare = {n: bare_pictures(load(model, "cuda").network, n) for n in (16, 64)}

        def ours(some, device="cuda"):
            return find(model, some, device)

    speed("labelkin", ours, items)
    for batch, loop in bare.items():
        speed(f"a bare loop in batches of {batch}", loop, items)

    sample = items[:: max(len(items) // COMPARED, 1)]
    on_cpu, on_gpu = uncached(ours, sample, "cpu"), uncached(ours, sample)
    print("GPU and CPU:", compare(on_gpu, on_cpu))

    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + 100 * 2**20
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    cramped, failures = uncached(ours, sample), torch.cuda.memory_stats()["num_ooms"]
    print(f"With 100 MB to spare, out of memory {failures} times:", compare(on_gpu, cramped))


if __name__ == "__main__":
    main()
