"""The paper's four experiments. Each writes its tables and figures, and draws a conclusion."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from labelkin.errors import InputError
from labelkin.experiments.protocol import Noise, Run, Truth
from labelkin.experiments.simulation import REFERENCE, Variant, compare_campaigns, compare_detectors
from labelkin.io.outputs import replacing
from labelkin.io.writing import write_table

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
# The files that each experiment writes.
OUTPUTS = {
    "detect": ["detect.csv", "detect.png"],
    "loop": ["loop.csv", "loop-policies.png", "loop-strategies.png"],
    "pseudo": ["pseudo.csv", "pseudo.png"],
    "beta": ["beta.csv", "beta.png"],
}
ACCURACIES = ["accuracy", "balanced_accuracy"]
MEANS = "Test accuracy, as a mean over the rounds"

COLOURS = ["#7f7f7f", "#e69f00", "#56b4e9", "#cc79a7", "#0072b2", "#009e73", "#d55e00"]
MARKERS = "osD^vPX"


@dataclass(frozen=True)
class Experiment:
    """What every experiment is given. Without `noises`, each uses the paper's.

    `share` is the part of each batch that is asked. The results go into `folder`, and are no more
    readable than the `sources`.
    """

    runs: list[Run]
    truth: Truth
    noises: list[Noise]
    share: float
    folder: Path
    sources: list[Path]

    def one_noise(self) -> Noise | None:
        if len(self.noises) > 1:
            raise InputError("This experiment takes one --noise.")
        return next(iter(self.noises), None)

    def write(self, rows: pd.DataFrame, name: str) -> None:
        write_table(rows, self.folder / name, sources=self.sources)

    def save(self, figure: Figure, name: str) -> None:
        with replacing(self.folder / name, self.sources) as draft:
            figure.savefig(draft, bbox_inches="tight")  # a legend may be wider than the panels

    def simulate(self, variants: Iterable[Variant]) -> pd.DataFrame:
        return compare_campaigns(self.runs, self.truth, list(variants), self.share)


@dataclass(frozen=True)
class Outcome:
    """Small tables of means, under their titles, and what they come to."""

    tables: dict[str, pd.DataFrame]
    conclusion: str


def detect(given: Experiment) -> Outcome:
    """Tables I and II."""
    noises = given.noises or [*(Noise("ncar", rate) for rate in RATES), Noise("nar")]
    rows = compare_detectors(given.runs, given.truth, noises)
    given.write(rows, "detect.csv")
    rows = rows.assign(noise=_noise_names(rows), NEP=rows["nep"])
    title = "Removed labels that were wrong"
    given.save(_bars(rows, "noise", "NEP", "method", title), "detect.png")
    means = rows.groupby("method")["nep"].mean().sort_values(ascending=False)
    plain = means[["majority", "consensus", "probabilistic", REFERENCE]]
    return Outcome(
        {"NEP": rows.pivot_table("nep", "method", "noise", sort=False)},
        f"The best method is {means.index[0]}, with a mean NEP of {means.iloc[0]:.2f}; the best "
        f"that reads content alone is {plain.idxmax()}, with {plain.max():.2f}"
        + (f", and CNLD has {means['cnld']:.2f}." if "cnld" in means else "."),
    )


def loop(given: Experiment) -> Outcome:
    """Figures 3 and 4."""
    noise = given.one_noise() or Noise("ncar", 0.4)
    pairs = [("entropy", policy) for policy in POLICIES]
    pairs += [(name, policy) for name in STRATEGIES for policy in ("keep", "cnld")]
    pairs += [("value", "repair"), ("teach", "repair")]
    rows = given.simulate(Variant(*pair, noise) for pair in dict.fromkeys(pairs))
    given.write(rows, "loop.csv")

    rows = rows.assign(policy=rows["policy"].map(POLICIES))
    by_policy = rows.query("strategy == 'entropy'")
    by_strategy = rows.query("policy in ['SN', 'CNLD']")
    given.save(_curves(by_policy, "policy", "Update policies"), "loop-policies.png")
    title = "Query strategies, with and without screening"
    given.save(_curves(by_strategy, "policy", title), "loop-strategies.png")

    means = _means(rows, ["strategy", "policy"], [*ACCURACIES, "with_context"])
    accuracy = {policy: means["accuracy"]["entropy", policy] for policy in POLICIES.values()}
    return Outcome(
        {MEANS: means},
        f"Against keeping every label ({accuracy['SN']:.1%} right), CNLD changes the classifier's "
        f"accuracy by {_points(accuracy['CNLD'] - accuracy['SN'])} and repair by "
        f"{_points(accuracy['repair'] - accuracy['SN'])}; with the defaults and all the evidence, "
        f"predictions are {means['with_context']['value', 'repair']:.1%} right.",
    )


def pseudo(given: Experiment) -> Outcome:
    """Figure 5. The annotator is right unless a noise is given."""
    rows = given.simulate(Variant(noise=given.one_noise(), pseudo=name) for name in PSEUDO)
    given.write(rows, "pseudo.csv")
    rows = rows.assign(labels=rows["pseudo"].map(PSEUDO))
    given.save(_curves(rows, "labels", "Pseudo-labelling"), "pseudo.png")
    means = _means(rows, ["labels"], ACCURACIES)
    manual, *others = means["accuracy"]
    all_, by_cnld, by_jury = (_points(other - manual) for other in others)
    return Outcome(
        {MEANS: means},
        f"Against manual labels alone ({manual:.1%} right), pseudo-labels change the accuracy by "
        f"{all_} unfiltered, {by_cnld} screened by CNLD, and {by_jury} screened by the jury.",
    )


def beta(given: Experiment) -> Outcome:
    """Table III."""
    noises = given.noises or [Noise("ncar", rate) for rate in RATES]
    screened = [Variant(policy="cnld", noise=one, beta=value) for one in noises for value in BETAS]
    rows = given.simulate([*(Variant(noise=one) for one in noises), *screened])
    rows, keys = rows.query("round > 0").assign(noise=_noise_names), ["noise", "run", "round"]
    kept = rows.query("policy == 'keep'").set_index(keys)["accuracy"].rename("sn_accuracy")
    rows = rows.query("policy == 'cnld'")[["noise", "beta", "run", "round", "accuracy"]]
    rows = rows.join(kept, on=keys)
    rows = rows.assign(gain=rows["accuracy"] - rows["sn_accuracy"])
    given.write(rows, "beta.csv")

    by_run = rows.groupby(["noise", "beta", "run"], sort=False)["gain"].mean().reset_index()
    named = by_run.assign(beta="beta " + by_run["beta"].astype(str))
    title = "Accuracy that CNLD gains over keeping all"
    given.save(_bars(named, "noise", "gain", "beta", title), "beta.png")
    table = by_run.pivot_table("gain", "noise", "beta", sort=False)
    means = by_run.groupby("beta")["gain"].mean()
    return Outcome(
        {"Accuracy gained over keeping every label, by beta": table},
        f"CNLD gains in {(table > 0).to_numpy().sum()} of {table.size} settings; the best beta "
        f"overall is {means.idxmax()}, at {_points(means.max())}.",
    )


def _means(rows: pd.DataFrame, by: list[str], measures: list[str]) -> pd.DataFrame:
    """Round 0 is the trusted batch, on which all methods agree."""
    return rows.query("round > 0").groupby(by, sort=False)[measures].mean()


def _noise_names(rows: pd.DataFrame) -> pd.Series:
    return rows["noise"].str.upper() + rows["rate"].map(
        lambda rate: "" if np.isnan(rate) else f" {rate:g}"
    )


def _points(change: float) -> str:
    return f"{100 * change:+.1f} points"


def _curves(frame: pd.DataFrame, line: str, title: str) -> Figure:
    """Accuracy by round: a panel for each strategy, and in it a curve for each value of `line`."""
    figure, panels = _layout(frame["strategy"].nunique(), title)
    names = list(frame[line].unique())
    for axes, (strategy, part) in zip(panels, frame.groupby("strategy", sort=False), strict=True):
        for name, rows in part.groupby(line, sort=False):
            by_round, place = rows.groupby("round")["accuracy"], names.index(name)
            mean, spread, colour = by_round.mean(), by_round.std().fillna(0), COLOURS[place]
            axes.plot(mean, color=colour, marker=MARKERS[place], ms=4, label=name)
            band = mean - spread, mean + spread
            axes.fill_between(mean.index, *band, color=colour, alpha=0.08, linewidth=0)
        axes.set(xlabel="round", title=f"{strategy} sampling")
    return _finished(figure, panels, "accuracy")


def _bars(frame: pd.DataFrame, x: str, y: str, bar: str, title: str) -> Figure:
    """A group for each value of `x`, and in it a bar for each value of `bar`."""
    figure, (axes,) = _layout(1, title, width=max(7.0, 1.7 * frame[x].nunique()))
    groups, names = list(frame[x].unique()), list(frame[bar].unique())
    for place, name in enumerate(names):
        found = frame[frame[bar] == name].groupby(x)[y].agg(["mean", "std"]).reindex(groups)
        spots = [at + 0.84 * ((place + 0.5) / len(names) - 0.5) for at in range(len(groups))]
        style: dict[str, Any] = {
            "color": COLOURS[place],
            "error_kw": {"elinewidth": 0.8, "ecolor": "#333"},
        }
        spread = found["std"].fillna(0)
        axes.bar(spots, found["mean"], 0.8 / len(names), yerr=spread, label=name, **style)
    axes.set_xticks(range(len(groups)), groups)
    axes.set_xlabel(x)
    return _finished(figure, [axes], y)


def _layout(panels: int, title: str, width: float = 0) -> tuple[Figure, list[Axes]]:
    figure = Figure((width or max(7.5, 3.2 * panels), 4.6), dpi=130, layout="constrained")
    figure.suptitle(f"{title} (mean and standard deviation over runs)", fontsize=11)
    return figure, list(figure.subplots(1, panels, sharey=True, squeeze=False)[0])


def _finished(figure: Figure, panels: list[Axes], y: str) -> Figure:
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
        axes.set_axisbelow(True)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    panels[0].set_ylabel(y)
    handles, names = panels[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=len(names), frameon=False)
    return figure
