"""A set's content as a matrix, and the features that an expert would build from its context."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.preprocessing import normalize, scale

from benchmarks.sets import Set

SHORT = 40  # characters: names and single words have too few words to go by
DENSE = 0.1  # the share of filled cells from which dense products are the faster
WIDTH = 128  # of the content that is passed along links


def of_columns(table: pd.DataFrame) -> np.ndarray:
    """Numbers in standard units, with 0 for a gap, and a column for each category."""
    numbers = table.select_dtypes(["number", "bool"])
    parts = [pd.get_dummies(table[name]).to_numpy(float) for name in table if name not in numbers]
    if numbers.shape[1]:
        parts.append(np.nan_to_num(scale(numbers.to_numpy(float))))
    return np.hstack(parts)


def of_text(texts: pd.Series) -> sp.csr_matrix:
    counter = TfidfVectorizer(min_df=2, sublinear_tf=True)
    if texts.str.len().mean() < SHORT:
        counter.set_params(analyzer="char_wb", ngram_range=(2, 4), lowercase=False)
    return counter.fit_transform(texts)


def of_attributes(data: Set) -> sp.csr_matrix:
    table = data.attributes
    places = pd.Index(data.ids).get_indexer(table["id"]), pd.factorize(table["attribute"])[0]
    amounts = table["confidence"] if "confidence" in table else np.ones(len(table))
    counts = sp.csr_matrix((amounts, places), (len(data), places[1].max() + 1))
    return TfidfTransformer().fit_transform(counts)


def side_by_side(blocks: list[Any]) -> Any:
    """In single precision, and dense or sparse as is faster to fit."""
    X = sp.hstack(list(map(sp.csr_matrix, blocks)), "csr", "float32")
    return X.toarray() if X.nnz > DENSE * np.prod(X.shape) else X


def of_content(data: Set) -> Any:
    blocks = []
    if data.has_columns:
        blocks.append(of_columns(data.content.drop(columns="text", errors="ignore")))
    if data.has_text:
        blocks.append(of_text(data.content["text"]))
    if sp.issparse(data.features):
        blocks.append(TfidfTransformer().fit_transform(abs(data.features)))
    elif data.features is not None:
        blocks.append(scale(data.features) / np.sqrt(data.features.shape[1]))
    if data.attributes is not None:
        blocks.append(of_attributes(data))
    return side_by_side(blocks)


def adjacencies(data: Set) -> list[sp.csr_matrix]:
    """A directed matrix for each type of link, or one from each step of a sequence to the next."""
    if data.links is not None:
        links = data.links
    elif "sequence" in data.order:
        steps = data.order.assign(source=data.ids).sort_values("start", kind="stable")
        links = steps.assign(target=steps.groupby("sequence")["source"].shift(-1)).dropna()
    else:
        return []
    position, shape = pd.Index(data.ids).get_indexer, (len(data), len(data))
    return [
        sp.csr_matrix((np.ones(len(some)), (position(some.source), position(some.target))), shape)
        for _, some in links.groupby(links.get("type", np.zeros(len(links))))
    ]


def smoothed(content: Any, kinds: list[sp.csr_matrix]) -> tuple[np.ndarray, np.ndarray]:
    """The content's main directions, and the same after two steps of graph convolution."""
    narrow = TruncatedSVD(min(WIDTH, content.shape[1]), n_iter=7, random_state=0)
    main = normalize(narrow.fit_transform(content))
    joined = sum((kind + kind.T for kind in kinds), sp.identity(len(main), format="csr")).sign()
    damping = 1 / np.sqrt(np.asarray(joined.sum(axis=1)))
    spread = main
    for _ in range(2):
        spread = damping * (joined @ (damping * spread))
    return main, spread


def of_context(data: Set, content: Any, codes: np.ndarray) -> list[Any]:
    """Three designs: smoothed content, then with the neighbours' labels and the item's own."""
    if not (kinds := adjacencies(data)):
        return []
    main, spread = smoothed(content, kinds)
    labels = pd.get_dummies(codes).to_numpy(float)
    around = [normalize(way @ labels, "l1") for kind in kinds for way in (kind, kind.T)]
    designs = [spread], [content, spread, *around], [main, spread, *around]
    return [side_by_side(blocks) for blocks in designs]
