"""What an audit found, as the user holds it."""

from functools import cached_property
from typing import Any

import pandas as pd

from labelkin.errors import InputError
from labelkin.findings import selection
from labelkin.io.outputs import PathLike, check_outputs, replacing
from labelkin.tasks.results import Results
from labelkin.tasks.task import Task
from labelkin.views import health, report, review, sheet, summary
from labelkin.views.gain import Gain
from labelkin.wording import unused_name


class Audit:
    """What `audit` found. Tables are pandas frames, under the user's own ids and labels."""

    def __init__(self, results: Results, task: Task) -> None:
        self._results, self._task, self._data = results, task, task.data

    @property
    def findings(self) -> pd.DataFrame:
        """A row per labelled item, most suspect first.

        The columns are `id, label, score, flagged, suggested, confidence, reason, kind`.
        """
        return self._results.table

    def findings_with(self, *columns: str) -> pd.DataFrame:
        """`findings` with the user's own columns, by name or glob; by default, the content.

        A name that the findings have already gets an underscore after it.
        """
        content = self._results.encoding.content.columns
        used = [*content.text, *content.numbers, *content.categories]
        names = self._data.columns(columns) if columns else used
        own = self._data.sources.items.frame[list(names)].iloc[self._results.findings.order]
        taken = {*self.findings, *names}
        names = [unused_name(name, taken) if name in self.findings else name for name in names]
        return self.findings.join(own.set_axis(names, axis="columns").reset_index(drop=True))

    @cached_property
    def issues(self) -> pd.DataFrame:
        """A row per item and issue: `id, issue, score, other`.

        The issues are "leak", "conflict", "duplicate" and "outlier", and `other` is the twin's id.
        They bear on the findings and the report only if `audit` was called with `issues=True`.
        """
        results = self._results
        return health.issue_table(results, results.issues or self._task.issues(results.detection))

    @property
    def overlaps(self) -> pd.DataFrame:
        """Classes to merge or define better.

        The columns are `one, other, overlap, inseparable, one_example, other_example`.
        """
        return self._results.overlaps

    def gain(self, classifier: Any = None) -> Gain:
        """Measure whether cleaning improves a model, on labels that the audit never sees.

        This audits again without each fifth of the items, or once without the test `split`.

        Args:
            classifier: The model: a scikit-learn classifier or pipeline. By default the audit's
                own `classifier`, or else logistic regression.
        """
        model = self._task.options.settings.classifier if classifier is None else classifier
        return Gain(self._task.gain(model), had_probs=self._task.arrays.probs is not None)

    @property
    def error_rate(self) -> float:
        """The estimated share of wrong labels. `error_basis` says how to read it."""
        return float(self._results.overall.rate[0])

    @property
    def error_interval(self) -> tuple[float, float] | None:
        """A 90% interval for `error_rate`, unless that is only a share of flags."""
        return summary.interval(self._results)

    @property
    def error_basis(self) -> str:
        """What the rates rest on: a "spot check", a "lower bound" without one, or "flags"."""
        return self._results.overall.basis

    @property
    def classes(self) -> pd.DataFrame:
        """A row per given label: `label, items, flagged, error_rate, low, high`."""
        return self._results.classes

    @property
    def noise_matrix(self) -> pd.DataFrame:
        """The chance of each given label (columns) for each true class (rows)."""
        return self._results.noise_matrix

    @property
    def annotators(self) -> pd.DataFrame:
        """A row per annotator: `annotator, labels, error_rate, low, high, mistaken, taken_for`.

        The last two are their commonest confusion: a true class, and the label that they give it.
        """
        return self._results.annotators

    @property
    def evidence(self) -> pd.DataFrame:
        """A row per kind of evidence: `evidence, alone, added, worth`.

        `alone` is the share of the uncertainty about the labels that it removes by itself, and
        `added` the share that it removes on top of all the rest.
        """
        return self._results.evidence

    def summary(self) -> dict[str, Any]:
        """The audit in brief, as values that JSON can hold. The command's `--json` prints it."""
        return summary.summarise(self._results)

    def to_html(self, path: PathLike) -> None:
        """Write the report: one page that needs no other file and no network."""
        self._write_report(path, None)

    def _write_report(self, path: PathLike, command: str | None) -> None:
        check_outputs([(path, report.SUFFIXES)], self._data.paths)
        page = report.render(self._results, command=command)
        with replacing(path, self._data.paths) as draft:
            draft.write_text(page, encoding="utf-8")

    def to_sheet(
        self,
        path: PathLike,
        *,
        suspects: int | None = None,
        spot_checks: int = selection.SPOT_CHECKS,
    ) -> None:
        """Write a review sheet, to fill in and pass back as `reviewed`.

        Args:
            path: An `.xlsx` or `.csv` file; or `.json` for Label Studio tasks, whose labelling
                configuration goes beside it as `.xml`.
            suspects: How many of the top suspects. By default those worth a review, up to 200.
            spot_checks: Mix in random items until there are this many, with those already
                reviewed. They make the error rate trustworthy.
        """
        if spot_checks < 0 or (suspects or 0) < 0:
            raise InputError("A sheet cannot hold fewer than 0 suspects or spot checks.")
        review.check_target(path, self._data.paths)
        check_outputs([(path, self._task.sheet_suffixes)], [])
        units = self._results.units
        judged = units.labels, units.detection, units.findings
        chosen = selection.next_round(*judged, self._results.seed, suspects, spot_checks)
        sheet.write_sheet(review.review_sheet(self._results, *chosen), path)

    def cleaned(self, *, apply_suggestions: bool = False) -> Any:
        """The user's table, with all its rows and columns, and the reviews applied.

        Two more columns mark each change: the label as it was, and why it changed ("reviewed",
        "set aside", "voted", "respelt" or "suggested").

        With `apply_suggestions`, the labels that are surely wrong are replaced without a review.
        A table of sentences has only its tags changed; a CoNLL file gives a row a word.

        A Hugging Face `Dataset` comes back as one, `X, y` as the pair `X, y`, and an array of
        labels as an array. Any other table comes back as a pandas frame, and so does any input
        with several labels an item or with entities.
        """
        table = self._results.units.cleaned(apply_suggestions)
        return self._data.as_given(table, self._data.sources.roles.label or "label")

    def to_cleaned(self, path: PathLike, *, apply_suggestions: bool = False) -> int:
        """Write `cleaned` as a table, or a CoNLL file as one. Gives the number of changes."""
        check_outputs([(path, self._task.cleaned_suffixes)], self._data.paths)
        return self._results.units.write_cleaned(path, apply_suggestions, self._data.paths)

    def _repr_html_(self) -> str:
        return report.framed(self._results)

    def __repr__(self) -> str:
        return f"<labelkin.Audit: {' '.join(summary.headline(self._results))}>"
