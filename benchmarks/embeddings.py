"""Sentence embeddings, made once: the peers get the very vectors that labelkin keeps in its cache.

`make test-torch` checks that they are those of sentence-transformers.
"""

import numpy as np
import pandas as pd

import labelkin

MODEL = "Xenova/all-MiniLM-L6-v2"
MODULES = ["huggingface_hub", "onnxruntime", "tokenizers"]


def embed(texts: pd.Series) -> np.ndarray:
    items = pd.DataFrame({"text": texts.to_numpy(), "label": ""})
    return labelkin.Dataset(items, text="text", embed=MODEL).sources.embeddings
