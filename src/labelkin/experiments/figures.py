"""Figures of means over runs, with the spread between runs."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

COLOURS = ["#7f7f7f", "#e69f00", "#56b4e9", "#cc79a7", "#0072b2", "#009e73", "#d55e00"]
MARKERS = "osD^vPX"


def curves(frame: pd.DataFrame, line: str, title: str) -> Figure:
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


def bars(frame: pd.DataFrame, x: str, y: str, bar: str, title: str) -> Figure:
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
