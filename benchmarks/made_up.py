"""Made-up items of any number, for timing."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from labelkin import noise

WIDTH, LINKS, NOISE = 128, 5, 0.2
SEPARATION = 0.15  # of the class means, in each feature: weak, so that no side is near perfect
TO_KIN = 0.4  # the share of links drawn within the class
CHUNK = 100_000  # rows, to bound the memory
DESCRIPTION = (
    f"Made-up items have {WIDTH} correlated features, {LINKS} links each and {NOISE:.0%} wrong "
    "labels"
)


def write(folder: Path, size: int, classes: int = 20, width: int = WIDTH) -> np.ndarray:
    """Write items.csv, features.npy and links.csv. Gives whether each label is wrong."""
    rng = np.random.default_rng(0)
    # Ranks that are equal modulo `classes` share a class. Rows take their ranks at random.
    ranks = rng.permutation(size)
    truth, row_of = ranks % classes, ranks.argsort()
    given = noise.ncar(truth, NOISE)
    ids = "item-" + pd.Series(range(size)).astype(str)
    items = pd.DataFrame({"id": ids, "label": "class-" + pd.Series(given).astype(str)})
    items.to_csv(folder / "items.csv", index=False)

    means = rng.normal(0, SEPARATION, (classes, width))
    mixing = np.geomspace(1, 0.1, width)[:, None] * rng.normal(size=(width, width))
    features = np.lib.format.open_memmap(folder / "features.npy", "w+", "float32", (size, width))
    for start in range(0, size, CHUNK):
        features[start : start + CHUNK] = rng.normal(means[truth[start : start + CHUNK]]) @ mixing
    features.flush()

    source, anyone = rng.integers(size, size=(2, LINKS * size))
    kin = row_of[truth[source] + classes * rng.integers(size // classes, size=len(source))]
    target = np.where(rng.random(len(source)) < TO_KIN, kin, anyone)
    names = pa.array(ids, pa.large_string())
    links = pa.table({"source": names.take(source), "target": names.take(target)})
    pyarrow.csv.write_csv(
        links, folder / "links.csv", pyarrow.csv.WriteOptions(quoting_style="none")
    )
    return given != truth
