"""The folders of projects that releases stored, and the texts that they embedded."""

from pathlib import Path

import pandas as pd

RELEASES = sorted(path.parent for path in Path(__file__).resolve().parent.glob("*/history.csv"))
ANIMALS = "dog cat horse sheep goat rabbit tiger wolf zebra camel donkey otter"
CITIES = "Paris London Berlin Madrid Rome Vienna Oslo Lisbon Tokyo Cairo Lima Delhi"


def sentences():
    """Among them are capitals, accents, no text at all, and more than a model reads."""
    odd = ["  Crème BRÛLÉE, 北京!\n", "", "a long walk to the river " * 60 + "zebra " * 60]
    labels = ["animal"] * 12 + ["city"] * 12 + [""] * 3
    return pd.DataFrame({"text": [*ANIMALS.split(), *CITIES.split(), *odd], "label": labels})
