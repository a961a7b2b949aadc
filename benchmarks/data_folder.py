"""Read a folder of plain files, as `labelkin convert` and `labelkin extract` write them."""

from pathlib import Path

import pandas as pd


def options(folder):
    """The items as text, and the keywords of `labelkin.Dataset` for whatever else is there."""
    folder = Path(folder)
    items = pd.read_csv(folder / "items.csv", dtype=str, keep_default_na=False)
    found = {path.stem: path for path in folder.glob("features.np[yz]")}
    found |= {
        name: path for name in ("links", "attributes") if (path := folder / f"{name}.csv").exists()
    }
    roles = ["text", *(["sequence", "start", "end"] if "sequence" in items else [])]
    found |= {role: role for role in roles if role in items}
    others = ["true_label", "llm_label", "split", "image", "video"]
    return items, found | {"ignore": [name for name in others if name in items]}
