"""sentence-transformers as a whole process: the model's name, and items.csv to features.npy."""

import sys

import numpy as np
import pandas as pd
from sentence_transformers import SentenceTransformer

texts = pd.read_csv("items.csv", keep_default_na=False)["text"].tolist()
np.save("features.npy", SentenceTransformer(sys.argv[1], device="cpu").encode(texts))
