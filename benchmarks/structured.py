"""Compare labelkin with cleanlab on sets of labels, or on entities. It needs: pip install cleanlab

    python benchmarks/structured.py items.csv|items.conll [--seed 0]

items.csv has `text`, and `label` with classes joined by |. Of its items, 15% gain a label, lose one
or have one swapped. In a CoNLL file, a fifth of the entities are missed, retyped or cut short.
cleanlab gets five-fold logistic regression. Times are of the processor, without imports.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab import multilabel_classification as multi
from cleanlab.filter import find_label_issues
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import OneHotEncoder

import labelkin
from labelkin.data.formats import conll
from labelkin.findings.structured.entities import entities


def ours(data, ids):
    found = labelkin.audit(data()).findings.set_index("id").loc[ids]
    return (found[name].to_numpy() for name in ("score", "flagged", "suggested"))


def label_sets(path, rng, _folder):
    items = pd.read_csv(path, dtype=str, keep_default_na=False)
    table = items["label"].str.get_dummies("|")
    truth, marks = table.to_numpy(bool), table.to_numpy(bool, copy=True)
    for row in np.flatnonzero(rng.random(len(marks)) < 0.15):
        slip, odds = rng.integers(2 + (truth[row].sum() > 1)), truth.sum(axis=0) * ~truth[row]
        marks[row, rng.choice(np.flatnonzero(truth[row]))] = slip == 0
        marks[row, rng.choice(len(odds), p=odds / odds.sum())] = slip != 2

    def names(rows):
        return np.array(["|".join(table.columns[row]) for row in rows], object)

    def cleanlab():
        words = TfidfVectorizer(min_df=2, sublinear_tf=True).fit_transform(items["text"])
        model, folds = (
            OneVsRestClassifier(LogisticRegression(C=10)),
            KFold(5, shuffle=True, random_state=0),
        )
        chances = cross_val_predict(model, words, marks, cv=folds, method="predict_proba")
        lists = [np.flatnonzero(row).tolist() for row in marks]
        flagged = multi.filter.find_label_issues(lists, chances, n_jobs=1)
        return 1 - multi.get_label_quality_scores(lists, chances), flagged, names(chances > 0.5)

    spoilt = pd.DataFrame({"label": names(marks), "text": items["text"]})
    ids = spoilt.index.astype(str)
    sides = {
        "labelkin": lambda: ours(lambda: labelkin.Dataset(spoilt, multi_label=True), ids),
        "cleanlab": cleanlab,
    }
    return names(truth), names(marks), sides


def tagged_text(path, rng, folder):
    corpus = labelkin.Dataset(path)._corpus
    scheme, first = corpus.scheme, corpus.first
    codes, types = scheme.read(corpus.tags, first), len(scheme.types)
    truth = scheme.write(codes, first)
    for start, end, kind in entities(codes):
        if (slip := rng.integers(15)) == 0:
            codes[start:end] += 2 * ((kind + rng.integers(1, max(types, 2))) % types - kind)
        elif slip < 3:
            codes[start if slip == 1 else end - 1 : end] = 0
    given, spoilt = scheme.write(codes, first), folder / "items.conll"
    spoilt.write_text(conll.retagged(corpus.source, dict(zip(corpus.line, given, strict=True))))

    def cleanlab():
        lower = corpus.words.str.lower()
        shape = corpus.words.replace({"[A-Z]+": "X", "[a-z]+": "x"}, regex=True)
        around = [
            one.groupby(corpus.sentence).shift(at) for one in (lower, shape) for at in range(-2, 3)
        ]
        clues = (
            pd.concat([lower.str[:3], lower.str[-3:], *around], axis=1).fillna("").to_numpy(object)
        )
        tags, labels = np.unique(given, return_inverse=True)
        chances = cross_val_predict(
            LogisticRegression(C=10),
            OneHotEncoder().fit_transform(clues),
            labels,
            cv=GroupKFold(5).split(labels, groups=corpus.sentence),
            method="predict_proba",
        )
        flagged = find_label_issues(labels, chances, n_jobs=1)
        return 1 - chances[np.arange(len(labels)), labels], flagged, tags[chances.argmax(axis=1)]

    sides = {
        "labelkin": lambda: ours(lambda: labelkin.Dataset(spoilt), corpus.ids),
        "cleanlab": cleanlab,
    }
    return truth, given, sides


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("items", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    prepare = tagged_text if conll.is_conll(given.items) else label_sets
    with tempfile.TemporaryDirectory() as folder:
        truth, labels, sides = prepare(given.items, np.random.default_rng(given.seed), Path(folder))
        wrong = labels != truth
        print(f"{given.items}: {wrong.mean():.2%} wrong")
        for name, side in sides.items():
            start = time.process_time()
            score, flagged, suggested = side()
            print(
                f"  {name}: top {wrong[np.argsort(-score)[: wrong.sum()]].mean():.2f}, "
                f"F1 {f1_score(wrong, flagged):.2f}, "
                f"left {(np.where(flagged, suggested, labels) != truth).mean():.2%}, "
                f"{time.process_time() - start:.1f} s"
            )


if __name__ == "__main__":
    main()
