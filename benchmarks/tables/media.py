"""Injected errors in photos and clips, from the features that `labelkin extract` finds."""

from collections.abc import Iterator

from benchmarks import injected, scores, timing
from benchmarks.run import Run
from benchmarks.sets import Set
from benchmarks.table import Table

SETS = {"sun-indoor-photos": "images", "weizmann-masks": "videos"}


def extracted(run: Run) -> Iterator[Set]:
    """An extraction resumes from its folder, so a second run costs little."""
    for name, kind in SETS.items():
        if run.can_import("torch", "transformers", "av") and run.has(name):
            source, out = run.folder / name / "items.csv", run.out.resolve() / "media" / name
            options = [str(source), "--out", str(out), "--detector", "none"]
            timing.timed([*timing.ours(f"extract {kind}"), *options], run.out)
            yield Set.read(out)


TABLE = Table(
    "Photos and video",
    "One draw of each noise on whole sets; cells are labelkin / expert / cleanlab. All have the "
    "features of `extract`'s default models, and no detected objects; with no context, the expert "
    "is cleanlab with five-fold logistic regression too.",
    lambda run: injected.rows(run, extracted(run)),
    remark=scores.in_sum,
)
