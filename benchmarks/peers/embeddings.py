"""Sentence embeddings for the peers, from a published ONNX export of labelkin's model."""

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
EXPORT = "Xenova/all-MiniLM-L6-v2"
MODULES = ["huggingface_hub", "onnx", "onnxruntime", "tokenizers"]  # for either side
MOST_TOKENS = 256  # the model's own limit


def embed(texts: pd.Series) -> np.ndarray:
    """The mean over each text's tokens, at unit length. One text at a time needs no padding."""
    import onnxruntime
    import tokenizers
    from huggingface_hub import hf_hub_download

    splitter = tokenizers.Tokenizer.from_file(hf_hub_download(EXPORT, "tokenizer.json"))
    splitter.no_padding()
    splitter.enable_truncation(MOST_TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(EXPORT, "onnx/model.onnx"), options)

    def one(text: str) -> np.ndarray:
        ids = np.array([splitter.encode(text).ids])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        return session.run(None, feed)[0][0].mean(axis=0)

    return normalize(np.array([one(text) for text in texts]))
