"""The paper's four experiments. Each writes its tables and figures, and draws a conclusion."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from labelkin.data.classes import Classes
from labelkin.data.encoded import NONE
from labelkin.data.reading import read_table
from labelkin.data.writing import write_table
from labelkin.errors import InputError, Notes
from labelkin.experiments import detection, figures, learning
from labelkin.experiments.learning import Variant
from labelkin.experiments.protocol import Noise, Run, Truth
from labelkin.noise import from_matrix
from labelkin.wording import quote

RATES = (0.1, 0.2, 0.3, 0.4, 0.5)
BETAS = (0.8, 0.85, 0.9)
POLICIES = {
    "keep": "SN",
    "probabilistic": "PB",
    "cl": "CL",
    "iwmlr": "IWMLR",
    "cnld": "CNLD",
    "repair": "repair",
}
STRATEGIES = ("random", "entropy", "batch-rank", "caal", "value")
PSEUDO = {
    "": "manual",
    "all": "manual + pseudo",
    "cnld": "manual + pseudo + CNLD",
    "jury": "manual + pseudo + jury",
}


@dataclass(frozen=True)
class Bench:
    """What every experiment is given. Without `noises`, each uses the paper's."""

    runs: list[Run]
    truth: Truth
    noises: list[Noise]
    share: float
    folder: Path


@dataclass(frozen=True)
class Outcome:
    """Small tables of means, under their titles, and what they come to."""

    tables: dict[str, pd.DataFrame]
    conclusion: str


def detect(bench: Bench) -> Outcome:
    """Tables I and II."""
    noises = bench.noises or [*(("ncar", rate) for rate in RATES), ("nar", None)]
    rows = detection.compare(bench.runs, bench.truth, noises)
    write_table(rows, bench.folder / "detect.csv")
    rows = rows.assign(noise=_noise_names(rows), NEP=rows["nep"])
    figures.bars(
        rows,
        "noise",
        "NEP",
        "method",
        "Removed labels that were wrong",
        bench.folder / "detect.png",
    )
    means = rows.groupby("method")["nep"].mean().sort_values(ascending=False)
    plain = means[["majority", "consensus", "probabilistic", detection.REFERENCE]]
    return Outcome(
        {"NEP": rows.pivot_table("nep", "method", "noise", sort=False)},
        f"The best method is {means.index[0]}, with a mean NEP of {means.iloc[0]:.2f}; the best "
        f"that reads content alone is {plain.idxmax()}, with {plain.max():.2f}"
        + (f", and CNLD has {means['cnld']:.2f}." if "cnld" in means else "."),
    )


def loop(bench: Bench) -> Outcome:
    """Figures 3 and 4."""
    if len(bench.noises) > 1:
        raise InputError("simulate loop takes one --noise.")
    (noise,) = bench.noises or [("ncar", 0.4)]
    pairs = [("entropy", policy) for policy in POLICIES]
    pairs += [(name, policy) for name in STRATEGIES for policy in ("keep", "cnld")]
    variants = [Variant(*pair, noise) for pair in dict.fromkeys([*pairs, ("value", "repair")])]
    rows = learning.compare(bench.runs, bench.truth, variants, bench.share)
    write_table(rows, bench.folder / "loop.csv")

    rows = rows.assign(policy=rows["policy"].map(POLICIES), panel="entropy sampling")
    by_policy = rows[rows["strategy"] == "entropy"]
    figures.curves(
        by_policy,
        "round",
        "accuracy",
        "policy",
        "panel",
        "Update policies",
        bench.folder / "loop-policies.png",
    )
    by_strategy = rows[rows["policy"].isin(["SN", "CNLD"])]
    figures.curves(
        by_strategy,
        "round",
        "accuracy",
        "policy",
        "strategy",
        "Query strategies, with and without screening",
        bench.folder / "loop-strategies.png",
    )

    later = rows[rows["round"] > 0]
    means = later.groupby(["strategy", "policy"], sort=False)[
        ["accuracy", "balanced_accuracy", "with_context"]
    ].mean()
    accuracy = {policy: means["accuracy"]["entropy", policy] for policy in POLICIES.values()}
    return Outcome(
        {"Test accuracy, as a mean over the rounds": means},
        f"Against keeping every label ({accuracy['SN']:.1%} right), CNLD changes the classifier's "
        f"accuracy by {_points(accuracy['CNLD'] - accuracy['SN'])} and repair by "
        f"{_points(accuracy['repair'] - accuracy['SN'])}; with the defaults and all the evidence, "
        f"predictions are {means['with_context']['value', 'repair']:.1%} right.",
    )


def pseudo(bench: Bench) -> Outcome:
    """Figure 5. The annotator is right unless a noise is given."""
    if len(bench.noises) > 1:
        raise InputError("simulate pseudo takes one --noise.")
    variants = [Variant(noise=next(iter(bench.noises), None), pseudo=name) for name in PSEUDO]
    rows = learning.compare(bench.runs, bench.truth, variants, bench.share)
    write_table(rows, bench.folder / "pseudo.csv")
    rows = rows.assign(labels=rows["pseudo"].map(PSEUDO), panel="entropy sampling")
    figures.curves(
        rows,
        "round",
        "accuracy",
        "labels",
        "panel",
        "Pseudo-labelling",
        bench.folder / "pseudo.png",
    )
    means = (
        rows[rows["round"] > 0]
        .groupby("labels", sort=False)[["accuracy", "balanced_accuracy"]]
        .mean()
    )
    manual, *others = means["accuracy"]
    all_, by_cnld, by_jury = (_points(other - manual) for other in others)
    return Outcome(
        {"Test accuracy, as a mean over the rounds": means},
        f"Against manual labels alone ({manual:.1%} right), pseudo-labels change the accuracy by "
        f"{all_} unfiltered, {by_cnld} screened by CNLD, and {by_jury} screened by the jury.",
    )


def beta(bench: Bench) -> Outcome:
    """Table III."""
    noises = bench.noises or [("ncar", rate) for rate in RATES]
    variants = [Variant(noise=noise) for noise in noises]
    variants += [
        Variant(policy="cnld", noise=noise, beta=value) for noise in noises for value in BETAS
    ]
    rows = learning.compare(bench.runs, bench.truth, variants, bench.share)
    rows = rows[rows["round"] > 0].assign(noise=_noise_names)
    kept = rows[rows["policy"] == "keep"].set_index(["noise", "run", "round"])["accuracy"]
    rows = rows[rows["policy"] == "cnld"].join(
        kept.rename("sn_accuracy"), on=["noise", "run", "round"]
    )
    rows = rows.assign(gain=rows["accuracy"] - rows["sn_accuracy"])
    write_table(
        rows[["noise", "beta", "run", "round", "accuracy", "sn_accuracy", "gain"]],
        bench.folder / "beta.csv",
    )
    by_run = rows.groupby(["noise", "beta", "run"], sort=False)["gain"].mean().reset_index()
    named = by_run.assign(beta="beta " + by_run["beta"].astype(str))
    figures.bars(
        named,
        "noise",
        "gain",
        "beta",
        "Accuracy that CNLD gains over keeping all",
        bench.folder / "beta.png",
    )
    table, means = (
        by_run.pivot_table("gain", "noise", "beta", sort=False),
        by_run.groupby("beta")["gain"].mean(),
    )
    return Outcome(
        {"Accuracy gained over keeping every label, by beta": table},
        f"CNLD gains in {(table > 0).to_numpy().sum()} of {table.size} settings; the best beta "
        f"overall is {means.idxmax()}, at {_points(means.max())}.",
    )


def parse_noise(text: str, classes: Classes) -> Noise:
    """`ncar:0.4`, `pair:0.3`, `nar`, or a table of true classes (first column) by given labels."""
    name, _, rate = text.partition(":")
    if text == "nar":
        return "nar", None
    if name in ("ncar", "pair") and rate.replace(".", "", 1).isdecimal() and float(rate) <= 1:
        return name, float(rate)
    if not Path(text).is_file():
        raise InputError(f"--noise takes ncar:0.4, pair:0.3, nar or a file, not {quote(text)}.")
    table = read_table(text, "noise", classes.names, Notes())
    true, *given = table.columns
    axes = classes.codes(table.text(true)), classes.codes(pd.Series(given, dtype=str))
    if any(sorted(axis) != list(range(len(classes.names))) or NONE in axis for axis in axes):
        raise InputError(f"{text} needs a row and a column for each class, under its name.")
    matrix = pd.DataFrame(np.column_stack([table.numbers(column) for column in given]), *axes)
    from_matrix(
        [], matrix.rename(index=classes.names.__getitem__, columns=classes.names.__getitem__)
    )
    return "matrix", matrix


def _noise_names(rows: pd.DataFrame) -> pd.Series:
    return rows["noise"].str.upper() + rows["rate"].map(
        lambda rate: "" if np.isnan(rate) else f" {rate:g}"
    )


def _points(change: float) -> str:
    return f"{100 * change:+.1f} points"
