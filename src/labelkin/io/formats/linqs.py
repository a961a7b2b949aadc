"""Read Cora or CiteSeer as LINQS publishes them."""

from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from labelkin.arrays import Sparse
from labelkin.errors import InputError, Notes
from labelkin.io.decoding import split_lines
from labelkin.wording import count


def read(folder: Path, notes: Notes) -> tuple[dict[str, pd.DataFrame], Sparse]:
    """The tables `items` and `links` (from the citing paper to the cited), and the features."""
    found = sorted(folder.glob("*.content"))
    if len(found) != 1:
        raise InputError(f"{folder} must hold one NAME.content file, beside its NAME.cites.")
    content, cites = found[0], found[0].with_suffix(".cites")
    papers = split_lines(content, notes)
    if not papers:
        raise InputError(f"{content} is empty.")
    width = len(next(iter(papers.values())))
    for line, cells in papers.items():
        if len(cells) != width or width < 3 or not set(cells[1:-1]) <= {"0", "1", "0.0", "1.0"}:
            raise InputError(
                f"{content}, line {line}: expected an id, {width - 2} 0s and 1s, and a class."
            )
    items = pd.DataFrame(
        [(cells[0], cells[-1]) for cells in papers.values()], columns=["id", "label"]
    )
    features = sp.csr_array(np.array([cells[1:-1] for cells in papers.values()], np.float32))

    pairs = split_lines(cites, notes)
    for line, cells in pairs.items():
        if len(cells) != 2:
            raise InputError(f"{cites}, line {line}: expected the cited id and the citing id.")
    links = pd.DataFrame(list(pairs.values()), columns=["target", "source"])[["source", "target"]]
    sound = links.isin(set(items["id"])).all(axis=1) & (links["source"] != links["target"])
    if not sound.all():
        notes.add(
            f"Left out {count(int((~sound).sum()), 'citation')} of a missing paper, or of itself."
        )
    return {"items": items, "links": links[sound]}, features
