"""A data set, as a folder of plain files."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

NAMES = ["id", "source", "target", "label", "true_label", "text"]
ORDER = ["sequence", "start", "end"]
# Other labels, paths and places in the source, any of which could give the class away.
NOT_CONTENT = [
    *["id", "label", "true_label", "llm_label", "split", "image", "video"],
    *["doc", "sentence", "position", *ORDER],
]


def read_csv(path: Path) -> pd.DataFrame | None:
    if not path.exists():
        return None
    as_text = str if path.name == "opinions.csv" else dict.fromkeys(NAMES, str)
    return pd.read_csv(path, dtype=as_text, keep_default_na=False)


def with_gaps(cells: pd.Series) -> pd.Series:
    """Blanks among numbers are gaps, and do not make the column one of categories."""
    numbers = pd.to_numeric(cells, errors="coerce")
    return numbers if cells.name != "text" and (numbers.notna() | (cells == "")).all() else cells


@dataclass(frozen=True)
class Set:
    """The items and their evidence. `real` holds the given labels, if they have real errors.

    `content` has `text` and any other columns, `order` the sequences and times, and `opinions`
    other labellers' classes; each has a row an item, and may have no column.
    """

    name: str
    ids: np.ndarray
    truth: np.ndarray
    real: np.ndarray | None
    content: pd.DataFrame
    order: pd.DataFrame
    opinions: pd.DataFrame
    features: Any
    links: pd.DataFrame | None
    attributes: pd.DataFrame | None
    annotations: pd.DataFrame | None

    @classmethod
    def read(cls, folder: Path) -> "Set":
        items = read_csv(folder / "items.csv")
        if items is None:
            raise FileNotFoundError(folder / "items.csv")
        labels = items["label"].to_numpy(object)
        has_errors = "true_label" in items
        content = items.drop(columns=NOT_CONTENT, errors="ignore").apply(with_gaps)
        order = items.filter(ORDER if "sequence" in items else [])
        opinions = read_csv(folder / "opinions.csv")
        features = None
        if (folder / "features.npz").exists():
            features = sp.csr_matrix(sp.load_npz(folder / "features.npz"))
        elif (folder / "features.npy").exists():
            features = np.load(folder / "features.npy").astype("float32")
        elif "sequence" in items and "text" not in items and content.shape[1]:
            # The columns of a segment are one vector, such as a skeleton's, and no plain table.
            features, content = content.to_numpy("float32"), items[[]]
        return cls(
            folder.name,
            items["id"].to_numpy(object),
            items["true_label"].to_numpy(object) if has_errors else labels,
            labels if has_errors else None,
            content,
            order,
            items[[]] if opinions is None else items[["id"]].merge(opinions, "left").iloc[:, 1:],
            features,
            *(read_csv(folder / f"{name}.csv") for name in ("links", "attributes", "annotations")),
        )

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def has_text(self) -> bool:
        return "text" in self.content

    @property
    def has_columns(self) -> bool:
        return self.content.shape[1] > self.has_text

    def take(self, rows: np.ndarray) -> "Set":
        """These items, with the links, attributes and votes that are theirs alone."""
        kept = set(self.ids[rows])

        def within(table: pd.DataFrame | None) -> pd.DataFrame | None:
            if table is None:
                return None
            return table[table.filter(["id", "source", "target"]).isin(kept).all(axis=1)]

        return replace(
            self,
            ids=self.ids[rows],
            truth=self.truth[rows],
            real=None if self.real is None else self.real[rows],
            content=self.content.iloc[rows].reset_index(drop=True),
            order=self.order.iloc[rows].reset_index(drop=True),
            opinions=self.opinions.iloc[rows].reset_index(drop=True),
            features=None if self.features is None else self.features[rows],
            links=within(self.links),
            attributes=within(self.attributes),
            annotations=within(self.annotations),
        )

    def sample(self, size: int) -> "Set":
        """Up to `size` items, in a random order."""
        return self.take(np.random.default_rng(0).permutation(len(self))[:size])

    def spot_checks(self, size: int) -> np.ndarray:
        """A mask of `size` random items."""
        return np.random.default_rng(1).permutation(len(self)) < size
