"""What an audit found, as the user holds it."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from labelkin.auditing.gain import Gain, measure_gain
from labelkin.errors import InputError
from labelkin.findings.issues import find_issues
from labelkin.io.outputs import PathLike, check_outputs
from labelkin.sampling.certificate import Certificate
from labelkin.tasks.dataset import Dataset
from labelkin.tasks.results import Results
from labelkin.tasks.task import Options
from labelkin.views import certificate, health, report, sheet, summary
from labelkin.wording import unused_name

if TYPE_CHECKING:
    from labelkin.tasks.delivery import Delivery, Reference


class Audit:
    """What `audit` found. Tables are pandas frames, under the user's own ids and labels.

    Examples:
        Two of a hundred labels are wrong. `result` is a first audit, and `checked` is one after an
        expert has checked half of the labels at random. The examples below go on from here.

        >>> import pandas as pd
        >>> import labelkin
        >>> table = pd.DataFrame({"size": [*range(50), *range(100, 150)], "by": ["ann", "bo"] * 50})
        >>> table["label"] = ["small"] * 50 + ["large"] * 50
        >>> verdicts = table.reset_index(names="id").sample(50, random_state=0)[["id", "label"]]
        >>> table.loc[[3, 21], "label"] = "large"
        >>> data = {"use": "size", "annotator": "by"}
        >>> result = labelkin.audit(table, **data)
        >>> reviewed = verdicts.assign(random=True)
        >>> checked = labelkin.audit(table, **data, reviewed=reviewed, target=0.1)
    """

    def __init__(
        self, results: Results, data: Dataset, options: Options, delivery: "Delivery | None" = None
    ) -> None:
        self._results, self._data, self._options, self._delivery = results, data, options, delivery

    def aimed(self, *, apply_suggestions: bool = False, fail_above: float | None = None) -> "Audit":
        """The same audit, with its statements made for another use. It is not run again.

        Args:
            apply_suggestions: Make `certificate` and `cleaned_rate` cover the table that `cleaned`
                gives with `apply_suggestions`.
            fail_above: Add a `gate` on the labels as given to `summary`, and plan sheets for it.

        Examples:
            >>> checked.aimed(fail_above=0.2).summary()["gate"]["outcome"]
            'under'
        """
        check_share("--fail-above", fail_above)
        if (apply_suggestions, fail_above) == (self._results.applied, self._results.limit):
            return self
        results = replace(self._results, applied=apply_suggestions, limit=fail_above)
        return Audit(results, self._data, self._options, self._delivery)

    def check(
        self, new: Any, y: Any = None, *, target: float | None = None, **describe: Any
    ) -> "Audit":
        """Judge a new delivery by these items, as this audit has repaired them.

        With one class an item, the first call fits a model, and later calls reuse it. Sets of
        labels and entities are judged together with these items, which takes about as long as an
        audit. The result covers the delivery alone. Its `issues` are its copies of these items,
        and its `summary` also has `new_classes`, `copies`, `conflicts`, `links_to_old` and `drift`.

        Args:
            new: A table whose columns have the same roles as these items', or a `Dataset`.
            y: The labels, if `new` does not hold them.
            target: As for `audit`.
            describe: The delivery's own `features`, `probs`, `links`, `attributes`, `annotations`
                and `reviewed`, as for `Dataset`. Its links may lead to these items.

        Examples:
            >>> new = pd.DataFrame({"size": [5, 20, 140], "by": "bo", "label": "large"})
            >>> sorted(result.check(new).findings.query("flagged")["id"])
            ['0', '1']
        """
        from labelkin.tasks.delivery import Delivery, read_like  # slow to import, and seldom needed

        check_share("--target", target)
        if self._delivery is not None:
            raise InputError("Check each delivery against the audit of the old items.")
        if isinstance(new, Dataset) and (y is not None or describe):
            raise InputError("Describe the data in Dataset(...), or give check the table itself.")
        data = new if isinstance(new, Dataset) else read_like(self._data, new, y, **describe)
        delivery = Delivery(data, self._reference)
        return Audit(delivery.judge().with_spot_checks(target), data, self._options, delivery)

    @cached_property
    def _reference(self) -> "Reference":
        from labelkin.tasks.delivery import Reference

        return Reference(self._data, self._options, self._results)

    @cached_property
    def findings(self) -> pd.DataFrame:
        """A row per labelled item, most suspect first.

        The columns are `id, label, score, flagged, suggested, confidence, reason, kind`. The index
        is that of the items, so a column can be assigned to the user's own frame.

        Examples:
            >>> result.findings.query("flagged").sort_index()[["label", "suggested"]]
                label suggested
            3   large     small
            21  large     small
        """
        return self._results.table.set_axis(self._data.index[self._results.findings.order])

    def findings_with(self, *columns: str) -> pd.DataFrame:
        """`findings` with the user's own columns, by name or glob; by default, the content.

        A name that the findings have already gets an underscore after it.

        Examples:
            >>> result.findings_with("by").query("flagged")["by"].tolist()
            ['bo', 'bo']
        """
        content = self._results.encoding.content.columns
        used = [*content.text, *content.numbers, *content.categories]
        names = self._data.columns(columns) if columns else used
        own = self._data.sources.items.frame[list(names)].iloc[self._results.findings.order]
        taken = {*self.findings, *names}
        names = [unused_name(name, taken) if name in self.findings else name for name in names]
        own = own.set_axis(names, axis="columns").reset_index(drop=True)
        return self._results.table.join(own).set_axis(self.findings.index)

    @cached_property
    def issues(self) -> pd.DataFrame:
        """A row per item and issue: `id, issue, score, other`.

        The issues are "leak", "conflict", "duplicate" and "outlier", and `other` is the twin's id.
        They bear on the findings and the report only if `audit` was called with `issues=True`.

        Examples:
            >>> list(result.issues.columns)
            ['id', 'issue', 'score', 'other']
        """
        results, task = self._results, self._data.task
        task.require(task.is_tabular, "The search for issues")
        found = self._delivery.copies if self._delivery else results.issues
        found = found or find_issues(
            results.data, self._data.split, results.detection, results.seed
        )
        return health.issue_table(results, found)

    @property
    def overlaps(self) -> pd.DataFrame:
        """Classes to merge or define better.

        The columns are `one, other, overlap, inseparable, one_example, other_example`.

        Examples:
            >>> result.overlaps.empty  # the two classes are far apart
            True
        """
        return self._results.overlaps

    def gain(self, classifier: Any = None) -> Gain:
        """Measure whether cleaning improves a model, on labels that the audit never sees.

        This audits again without each fifth of the items, or once without the test `split`.

        Args:
            classifier: The model: a scikit-learn classifier or pipeline. By default the audit's
                own `classifier`, or else logistic regression.

        Examples:
            >>> result.gain().verdict  # two wrong labels do not mislead a linear model
            'no measurable gain'
        """
        if self._delivery is not None:
            raise InputError("The gain is measured on an audit, and not on a check of a delivery.")
        return measure_gain(self._data, self._options, classifier)

    @property
    def error_rate(self) -> float:
        """The estimated share of wrong labels, as given. `error_basis` says how to read it.

        Examples:
            >>> 0.01 < result.error_rate < 0.05
            True
        """
        return float(self._results.overall.rate[0])

    @property
    def error_interval(self) -> tuple[float, float] | None:
        """A 90% interval for `error_rate`. Without spot checks there is none.

        Examples:
            >>> low, high = checked.error_interval
            >>> low <= 0.02 <= high, result.error_interval
            (True, None)
        """
        return certificate.interval(self._results.overall)

    @property
    def error_basis(self) -> str:
        """What the rates rest on: a "spot check", only the "evidence", or a method's "flags".

        Examples:
            >>> result.error_basis, checked.error_basis
            ('evidence', 'spot check')
        """
        return self._results.overall.basis

    @property
    def cleaned_rate(self) -> float | None:
        """The estimated share of wrong labels in the cleaned table, if there are spot checks.

        Examples:
            >>> checked.cleaned_rate < checked.error_rate
            True
        """
        return None if self.cleaned_interval is None else float(self._results.cleaned_rate.rate[0])

    @property
    def cleaned_interval(self) -> tuple[float, float] | None:
        """A 90% interval for `cleaned_rate`.

        Examples:
            >>> checked.cleaned_interval[1] < 0.1
            True
        """
        return certificate.interval(self._results.cleaned_rate)

    @property
    def certificate(self) -> Certificate | None:
        """Whether the `target` is `met`, the bound `high` so far, and the `reviews_left`.

        It covers `cleaned()`. To cover the suggestions too, see `aimed`. Without a target, None.

        Examples:
            >>> checked.certificate.met, checked.certificate.reviews
            (True, 50)
        """
        return self._results.progress.certificate

    @property
    def record(self) -> pd.DataFrame:
        """A row per review, with all that it takes to redo the certificate's sum.

        Examples:
            >>> checked.record.query("wrong")[["id", "label", "verdict"]].to_numpy().tolist()
            [['3', 'large', 'small']]
        """
        return self._results.record()

    @property
    def shares(self) -> pd.DataFrame:
        """A row per class: `label, given, share, low, high`.

        `given` is the share of the labelled items that have this label, and `share` of those that
        truly are of this class. Its 90% interval takes spot checks.

        Examples:
            >>> result.shares.set_index("label").loc["large", "given"].item()
            0.52
        """
        return self._results.shares

    @property
    def classes(self) -> pd.DataFrame:
        """A row per given label: `label, items, flagged, error_rate, low, high`.

        Examples:
            >>> result.classes[["label", "items", "flagged"]]
               label  items  flagged
            0  large     52        2
            1  small     48        0
        """
        return self._results.classes

    @property
    def noise_matrix(self) -> pd.DataFrame:
        """The chance of each given label (columns) for each true class (rows).

        Examples:
            >>> result.noise_matrix.loc["small"].idxmax()
            'small'
        """
        return self._results.noise_matrix

    @property
    def annotators(self) -> pd.DataFrame:
        """A row per annotator or opinion, the least reliable first.

        The columns are `annotator, labels, error_rate, low, high, mistaken, taken_for,
        disagreement`. The error rate and its 90% interval take spot checks. `disagreement` is how
        often they differ from the audit's likeliest class. Their commonest confusion is to take
        the true class `mistaken` for `taken_for`.

        Examples:
            >>> result.annotators[["annotator", "labels", "disagreement"]]
              annotator  labels  disagreement
            0        bo      50          0.04
            1       ann      50          0.00
        """
        return self._results.annotators

    @property
    def evidence(self) -> pd.DataFrame:
        """A row per kind of evidence: `evidence, alone, added, worth`.

        `alone` is the share of the uncertainty about the labels that it removes by itself, and
        `added` the share that it removes on top of all the rest.

        Examples:
            >>> result.evidence[["evidence", "worth"]]
                  evidence        worth
            0  the numbers  helps a lot
        """
        return self._results.evidence

    def summary(self, *, brief: bool = False) -> dict[str, Any]:
        """The main results, as values that JSON can hold. The command's `--json` prints them.

        With `brief`, the tables of evidence, classes, confusions and annotators are left out.

        Examples:
            >>> result.summary()["headline"][0]
            '2 of 100 labels are flagged (2.0%).'
        """
        return summary.summarise(self._results, brief)

    def to_html(self, path: PathLike, *, command: str | None = None) -> None:
        """Write the report: one page that needs no other file and no network.

        `command` is a shell command for the page to show as the next step.

        Examples:
            >>> result.to_html("report.html")
        """
        report.write(self._results, path, self._data.paths, command)

    def to_sheet(
        self, path: PathLike, *, suspects: int | None = None, spot_checks: int | None = None
    ) -> int:
        """Write a review sheet, to fill in and pass back as `reviewed`.

        Args:
            path: An `.xlsx` or `.csv` file; or `.json` for Label Studio tasks, whose labelling
                configuration goes beside it as `.xml`.
            suspects: How many of the top suspects. By default what the target needs, or else
                those worth a review, up to 200.
            spot_checks: Mix in random items until there are this many, with those already
                reviewed. By default 100. A target gets at least what it needs.

        Returns:
            The number of rows.

        Examples:
            >>> result.to_sheet("review.xlsx", suspects=2, spot_checks=0)
            2
        """
        if (spot_checks or 0) < 0 or (suspects or 0) < 0:
            raise InputError("A sheet cannot hold fewer than 0 suspects or spot checks.")
        check_outputs([(path, self._data.task.sheet_suffixes)], self._data.paths)
        chosen = self._results.progress.next_reviews(suspects, spot_checks)
        rows = sheet.review_sheet(self._results, chosen.items, chosen.random, chosen.draw)
        sheet.write_sheet(rows, path, self._data.paths)
        return len(chosen.items)

    def cleaned(self, *, apply_suggestions: bool = False) -> Any:
        """The user's table, with all its rows and columns, and the reviews applied.

        Two more columns mark each change: the label as it was, and why it changed ("reviewed",
        "set aside", "voted", "respelt" or "suggested").

        With `apply_suggestions`, the labels that are surely wrong are replaced without a review.
        A table of sentences has only its tags changed; a CoNLL file gives a row a word.

        A Hugging Face `Dataset` comes back as one, `X, y` as the pair `X, y`, and an array of
        labels as an array. Any other table comes back as a pandas frame, and so does any input
        with several labels an item or with entities.

        Examples:
            >>> checked.cleaned().loc[3, ["label", "label_before", "label_change"]].tolist()
            ['small', 'large', 'reviewed']
        """
        self._note_cover(apply_suggestions)
        table = self._results.units.cleaned(apply_suggestions)
        return self._data.as_given(table, self._data.sources.roles.label or "label")

    def to_cleaned(self, path: PathLike, *, apply_suggestions: bool = False) -> int:
        """Write `cleaned` as a table, or a CoNLL file as one. Gives the number of changes.

        Examples:
            >>> checked.to_cleaned("cleaned.csv", apply_suggestions=True)
            2
        """
        check_outputs(
            [(path, self._data.task.cleaned_suffixes(self._data.sources))], self._data.paths
        )
        self._note_cover(apply_suggestions)
        return self._results.units.write_cleaned(path, apply_suggestions, self._data.paths)

    def _note_cover(self, apply_suggestions: bool) -> None:
        results = self._results
        stated = results.target is not None or results.overall.basis == "spot check"
        if stated and apply_suggestions and not results.applied and results.units.repaired.any():
            results.notes.add(
                "The certificate and the cleaned rate do not cover the suggestions in this table. "
                "Those of .aimed(apply_suggestions=True) do."
            )

    def _repr_html_(self) -> str:
        return report.framed(self._results, self._data.paths)

    def __repr__(self) -> str:
        sentences = summary.headline(self._results)
        if self.certificate is not None:
            sentences.append(certificate.certificate_text(self._results, self.certificate))
        return f"<labelkin.Audit: {' '.join(sentences)}>"


def check_share(option: str, share: float | None) -> None:
    if share is not None and not 0 <= share < 1:
        raise InputError(f"{option} is a share from 0 to below 1, such as 0.05, not {share:g}.")
