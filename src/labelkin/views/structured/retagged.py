"""The user's own tagged text, with the corrections."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelkin.io import cells
from labelkin.io.formats import conll
from labelkin.io.reading import PathLike
from labelkin.io.writing import replacing, write_table
from labelkin.views.cleaned import marked
from labelkin.views.structured.entities import EntityResults


def _tags(results: EntityResults, apply_suggestions: bool) -> NDArray[np.object_]:
    """An ill-formed tag stays as it is, unless it was reviewed or suggestions are applied."""
    corpus, labels = results.corpus, results.data.labels
    before, after = (
        corpus.scheme.write(codes, corpus.first)
        for codes in (labels.given, results.best if apply_suggestions else labels.ruling)
    )
    touched = (
        (after != before) | (labels.verified >= 0) | (results.findings.flagged & apply_suggestions)
    )
    return np.where(touched, after, corpus.tags.to_numpy(object))


def cleaned(results: EntityResults, apply_suggestions: bool) -> pd.DataFrame:
    """A table of sentences as it came; of a CoNLL file, a row a word."""
    corpus, tags = results.corpus, _tags(results, apply_suggestions)
    changed = tags != corpus.tags.to_numpy(object)
    if isinstance(corpus.source, list):
        frame = results.sources.items.frame.reset_index(drop=True)
        by_review = _tags(results, False) == tags
        why = np.select([~changed, by_review], ["", "reviewed"], "suggested")
        return marked(frame, "label", frame["label"], pd.Series(tags, dtype=cells.TEXT), why)
    table, column = corpus.source
    after = table.frame[column].to_numpy(object, copy=True)
    for row in np.unique(corpus.sentence[changed]):
        own = tags[corpus.starts[row] : corpus.starts[row + 1]].tolist()
        after[row] = cells.as_text(pd.Series([own])).iat[0] if isinstance(after[row], str) else own
    return table.frame.reset_index(drop=True).assign(**{column: after})


def write_cleaned(results: EntityResults, path: PathLike, apply_suggestions: bool) -> int:
    """Gives the number of tags changed."""
    corpus, tags = results.corpus, _tags(results, apply_suggestions)
    changed = tags != corpus.tags.to_numpy(object)
    if isinstance(corpus.source, list):
        new = dict(zip(corpus.line[changed].tolist(), tags[changed], strict=True))
        with replacing(path) as draft:
            draft.write_bytes(conll.retagged(corpus.source, new).encode())
    else:
        write_table(cleaned(results, apply_suggestions), path, corpus.source[0].separator)
    return int(changed.sum())
