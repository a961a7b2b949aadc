"""Figures of means over runs, with the spread between runs."""

from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from labelkin.data.writing import replacing

COLOURS = ["#7f7f7f", "#e69f00", "#56b4e9", "#cc79a7", "#0072b2", "#009e73", "#d55e00"]
MARKERS = "osD^vPX"


def curves(
    frame: pd.DataFrame, x: str, y: str, line: str, panel: str, title: str, path: Path
) -> None:
    """A panel for each value of `panel`, and in it a curve for each value of `line`."""
    figure, panels = _layout(frame[panel].nunique(), title)
    names = list(frame[line].unique())
    for axes, (heading, part) in zip(panels, frame.groupby(panel, sort=False), strict=True):
        for name, rows in part.groupby(line, sort=False):
            found, place = rows.groupby(x)[y].agg(["mean", "std"]).fillna(0), names.index(name)
            colour = COLOURS[place % len(COLOURS)]
            axes.plot(
                found["mean"], color=colour, marker=MARKERS[place % len(MARKERS)], ms=4, label=name
            )
            band = found["mean"] - found["std"], found["mean"] + found["std"]
            axes.fill_between(found.index, *band, color=colour, alpha=0.08, linewidth=0)
        axes.set(xlabel=x, title=str(heading))
    _finish(figure, panels, y, path)


def bars(frame: pd.DataFrame, x: str, y: str, bar: str, title: str, path: Path) -> None:
    """A group for each value of `x`, and in it a bar for each value of `bar`."""
    figure, (axes,) = _layout(1, title, width=max(7.0, 1.7 * frame[x].nunique()))
    groups, names = list(frame[x].unique()), list(frame[bar].unique())
    for place, name in enumerate(names):
        found = frame[frame[bar] == name].groupby(x)[y].agg(["mean", "std"]).reindex(groups)
        spots = [at + 0.84 * ((place + 0.5) / len(names) - 0.5) for at in range(len(groups))]
        whiskers = {"elinewidth": 0.8, "ecolor": "#333"}
        colour = COLOURS[place % len(COLOURS)]
        axes.bar(
            spots,
            found["mean"],
            0.8 / len(names),
            yerr=found["std"].fillna(0),
            color=colour,
            label=name,
            error_kw=whiskers,
        )
    axes.set_xticks(range(len(groups)), groups)
    axes.set_xlabel(x)
    _finish(figure, [axes], y, path)


def _layout(panels: int, title: str, width: float = 0) -> tuple[Figure, list[Axes]]:
    figure = Figure((width or max(7.5, 3.2 * panels), 4.6), dpi=130, layout="constrained")
    figure.suptitle(f"{title} (mean and standard deviation over runs)", fontsize=11)
    return figure, list(figure.subplots(1, panels, sharey=True, squeeze=False)[0])


def _finish(figure: Figure, panels: list[Axes], y: str, path: Path) -> None:
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
        axes.set_axisbelow(True)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    panels[0].set_ylabel(y)
    handles, names = panels[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=len(names), frameon=False)
    with replacing(path) as draft:
        figure.savefig(draft)
