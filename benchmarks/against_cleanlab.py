"""Compare labelkin with cleanlab on a data set of your own. It needs: pip install cleanlab

    python benchmarks/against_cleanlab.py FOLDER [--noise 0.2] [--runs 3]

FOLDER holds items.csv, and any of features.npy, features.npz, links.csv and attributes.csv. With a
`true_label` column the real errors are scored; otherwise labels are spoiled at random. cleanlab
gets five-fold logistic regression on the same encoded content and attributes, at the better of two
penalties. Its time leaves out the encoding, and counts only that penalty.
"""

import argparse
import time

import numpy as np
import pandas as pd
import scipy.sparse as sp
from cleanlab.filter import find_label_issues
from data_folder import options
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_predict

import labelkin
from labelkin import measures


def ours(items, keywords):
    findings = labelkin.audit(labelkin.Dataset(items, **keywords)).findings
    findings = findings.set_index("id").loc[items["id"]]
    return findings["score"].to_numpy(), findings["flagged"].to_numpy()


def cleanlab(features, codes, penalty):
    model = LogisticRegression(C=penalty, max_iter=200)
    chances = cross_val_predict(model, features, codes, cv=5, method="predict_proba", n_jobs=-1)
    return 1 - chances[np.arange(len(codes)), codes], find_label_issues(codes, chances, n_jobs=1)


def scored(wrong, detect, *arguments):
    start = time.perf_counter()
    scores, flagged = detect(*arguments)
    seconds = time.perf_counter() - start
    top = measures.nep(wrong, measures.top(scores, wrong.sum()))
    return {"top precision": top, "f1": f1_score(wrong, flagged), "seconds": seconds}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder")
    parser.add_argument("--noise", type=float, default=0.2)
    parser.add_argument("--runs", type=int, default=3)
    asked = parser.parse_args()
    items, keywords = options(asked.folder)
    arrays = labelkin.Dataset(items, **keywords)._encoding.arrays
    blocks = [block.matrix for block in arrays.content] + [
        kind.weighted(len(items)) for kind in arrays.attributes
    ]
    features = (
        sp.hstack(list(map(sp.csr_matrix, blocks)), "csr")
        if any(map(sp.issparse, blocks))
        else np.hstack(blocks)
    )

    real, rows = "true_label" in items, []
    for seed in range(1 if real else asked.runs):
        given = (
            items["label"] if real else labelkin.noise.ncar(items["label"], asked.noise, seed=seed)
        )
        wrong = np.asarray(given != items["true_label" if real else "label"])
        peers = [
            scored(wrong, cleanlab, features, pd.factorize(given)[0], penalty)
            for penalty in (1, 10)
        ]
        rows.append({"method": "cleanlab"} | max(peers, key=lambda row: row["top precision"]))
        rows.append(
            {"method": "labelkin"} | scored(wrong, ours, items.assign(label=given), keywords)
        )
    means = pd.DataFrame(rows).groupby("method").mean()
    print(means.assign(**{"time ratio": means["seconds"] / means["seconds"]["cleanlab"]}).round(3))


if __name__ == "__main__":
    main()
