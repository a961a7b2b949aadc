"""`--embed` beside sentence-transformers, each in a new process. Needs the `embed-torch` extra.

python benchmarks/embedding.py ITEMS.csv [--texts 2000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

import numpy as np
import pandas as pd

from labelkin.data.embedding import SUGGESTED

READ = "import sys, numpy, pandas; items = pandas.read_parquet('items.parquet')\n"
OURS = "import labelkin; data = labelkin.Dataset(items, text='text', embed=sys.argv[1])\n"
OURS += "numpy.save('ours', data._sources.embeddings)"
THEIRS = "from sentence_transformers import SentenceTransformer as Model\n"
THEIRS += "numpy.save('theirs', Model(sys.argv[1], device='cpu').encode(list(items['text'])))"


def run(script: str, folder: str) -> tuple[float, float]:
    """Seconds, and the peak of memory in MB."""
    start, own_cache = time.perf_counter(), os.environ | {"HF_ASSETS_CACHE": folder}
    call = [sys.executable, "-c", READ + script, SUGGESTED]
    _, status, used = os.wait4(subprocess.Popen(call, cwd=folder, env=own_cache).pid, 0)
    if status:
        sys.exit("The run failed.")
    return time.perf_counter() - start, used.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("items")
    parser.add_argument("--texts", type=int, default=2000)
    args = parser.parse_args()
    items = pd.read_csv(args.items)[["text"]].drop_duplicates().sample(args.texts, random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        items.to_parquet(f"{folder}/items.parquet", index=False)
        scripts = {"sentence-transformers": THEIRS, "labelkin": OURS, "labelkin, cached": OURS}
        runs = {name: run(script, folder) for name, script in scripts.items()}
        gap = np.abs(np.load(f"{folder}/ours.npy") - np.load(f"{folder}/theirs.npy")).max()
    for name, (seconds, memory) in runs.items():
        ratio = seconds / runs["sentence-transformers"][0]
        print(f"{name:22} {seconds:6.1f} s  ratio {ratio:.2f}  {memory:5.0f} MB")
    print(f"largest difference in a coordinate: {gap:.0e}")


if __name__ == "__main__":
    main()
