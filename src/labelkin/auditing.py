"""The public audit: rank the labels of a `Dataset` by how likely they are wrong."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from labelkin.data.dataset import Dataset
from labelkin.data.encoded import NONE, Encoded
from labelkin.data.files.reading import PathLike
from labelkin.data.files.writing import TABLE_SUFFIXES, check_outputs, replacing, write_table
from labelkin.data.formats import conll
from labelkin.data.structured.corpus import Corpus
from labelkin.data.structured.entities import encode_entities
from labelkin.data.structured.label_sets import encode_label_sets
from labelkin.detect import DETECTORS
from labelkin.detect.detection import BETA, FEWEST_LABELS, Detection, Settings
from labelkin.detect.jury import edits, spans
from labelkin.errors import InputError, Notes, log
from labelkin.findings import selection
from labelkin.findings.health.copies import Copies, as_equals, find_copies
from labelkin.findings.health.gain import compare
from labelkin.findings.health.issues import Issues, find_issues, without_suggestions
from labelkin.findings.health.overlaps import set_apart
from labelkin.findings.ranking import Findings, conclude
from labelkin.findings.rates import FEWEST_SPOT_CHECKS, is_fair_sample
from labelkin.findings.structured.entities import conclude_entities
from labelkin.views import cleaned, health, report, review, sheet, summary
from labelkin.views.gain import Gain
from labelkin.views.results import Results
from labelkin.views.structured import passages, retagged
from labelkin.views.structured.entities import EntityResults
from labelkin.views.structured.label_sets import SetResults
from labelkin.wording import check_choice, count, quote


@dataclass(frozen=True)
class Plan:
    """A data set and how to audit it: whole, or again without a test set."""

    data: Dataset
    settings: Settings
    method: str = "jury"
    top: int | None = None
    precision: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.data, Dataset):
            raise InputError(f"audit takes a labelkin.Dataset, not {type(self.data).__name__}.")
        self.data._refuse_structure("The search for issues, or the measure of gain,")
        sources, arrays = self.data._sources, self.data._encoding.arrays
        if sources.roles.label is None and sources.votes is None:
            sources.items.require("label", "Name the column of labels with --label.")
        _check_labels(arrays, sources.items.name)

    @cached_property
    def copies(self) -> Copies:
        log.info("Looking for copies")
        return find_copies(self.data._encoding.arrays, self.data._texts, self.settings.seed)

    def arrays(self, twins: bool) -> Encoded:
        groups = self.copies.groups if twins else None
        return replace(self.data._encoding.arrays, twins=groups, originals=self.data._originals)

    def examine(self, arrays: Encoded) -> tuple[Detection, Findings]:
        detection = set_apart(arrays, DETECTORS[self.method](as_equals(arrays), self.settings))
        top = self.top and round(self.top * len(arrays) / len(self.data))
        return detection, conclude(arrays, detection, self.settings.seed, top, self.precision)

    def issues(self, detection: Detection) -> Issues:
        data, copies, seed = self.data, self.copies, self.settings.seed
        log.info("Looking for outliers")
        return find_issues(data._encoding.arrays, data._texts, copies, data._split, detection, seed)

    def gain(self, classifier: Any) -> Gain:
        arrays = self.arrays(twins=True)
        trained = replace(self.settings, classifier=classifier)
        found = compare(arrays, self.data._split, self.examine, trained)
        return Gain(found, had_probs=arrays.probs is not None)


class Audit:
    """What `audit` found. Tables are pandas frames, under the user's own ids and labels."""

    def __init__(self, results: Results, data: Dataset, plan: Plan | None = None) -> None:
        self._results, self._inputs, self._index = results, data._paths, data._index
        self._data, self._first_plan = data, plan

    @cached_property
    def _plan(self) -> Plan:
        results = self._results
        return self._first_plan or Plan(self._data, Settings(seed=results.seed), results.method)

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
        data = self._data
        data._refuse_structure("--show")
        names = data._columns(columns) if columns else data._originals.used
        return cleaned.findings_with(self._results, names)

    @cached_property
    def issues(self) -> pd.DataFrame:
        """A row per item and issue: `id, issue, score, other`.

        The issues are "leak", "conflict", "duplicate" and "outlier", and `other` is the twin's id.
        They bear on the findings and the report only if `audit` was called with `issues=True`.
        """
        results = self._results
        return health.issue_table(results, results.issues or self._plan.issues(results.detection))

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
        return self._plan.gain(self._plan.settings.classifier if classifier is None else classifier)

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
        check_outputs([(path, report.SUFFIXES)], self._inputs)
        page = report.render(self._results, command=command)
        with replacing(path) as draft:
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
        review.check_target(path, self._inputs)
        found = self._results
        if isinstance(found, EntityResults):
            check_outputs([(path, passages.SUFFIXES)], [])
            sheet.write_sheet(passages.review_sheet(found, suspects, spot_checks), path)
            return
        chosen = selection.next_round(
            found.data.labels, found.detection, found.findings, found.seed, suspects, spot_checks
        )
        sheet.write_sheet(review.review_sheet(found, *chosen), path)

    def cleaned(self, *, apply_suggestions: bool = False) -> Any:
        """The user's table, with all its rows and columns, and the reviews applied.

        Two more columns mark each change: the label as it was, and why it changed ("reviewed",
        "set aside", "voted", "respelt" or "suggested").

        With `apply_suggestions`, every flagged label that nobody has reviewed is replaced too.
        A table of sentences has only its tags changed; a CoNLL file gives a row a word.

        A Hugging Face `Dataset` comes back as one, `X, y` as the pair `X, y`, and an array of
        labels as an array. Any other table comes back as a pandas frame.
        """
        table = self._cleaned_table(apply_suggestions)
        if (repack := self._data._repack) is not None and type(self._results) is Results:
            return repack(table, self._results.sources.roles.label or "label")
        return table if self._index is None else table.set_axis(self._index)

    def _cleaned_table(self, apply_suggestions: bool) -> pd.DataFrame:
        if isinstance(self._results, EntityResults):
            return retagged.cleaned(self._results, apply_suggestions)
        if isinstance(self._results, SetResults):
            return self._results.cleaned(apply_suggestions)
        return cleaned.cleaned(self._results, apply_suggestions)

    def to_cleaned(self, path: PathLike, *, apply_suggestions: bool = False) -> int:
        """Write `cleaned` as a table, or a CoNLL file as one. Gives the number of changes."""
        items = self._results.sources.items
        check_outputs([(path, cleaned_suffixes(items.name))], self._inputs)
        if isinstance(self._results, EntityResults):
            return retagged.write_cleaned(self._results, path, apply_suggestions)
        table = self._cleaned_table(apply_suggestions)
        write_table(table, path, items.separator)
        return int((table.iloc[:, -1] != "").sum())

    def _repr_html_(self) -> str:
        return report.framed(self._results)

    def __repr__(self) -> str:
        return f"<labelkin.Audit: {' '.join(summary.headline(self._results))}>"


def audit(
    data: Dataset,
    *,
    method: str = "jury",
    classifier: Any = None,
    top: int | None = None,
    precision: float | None = None,
    beta: float | None = None,
    seed: int = 0,
    issues: bool = False,
) -> Audit:
    """Rank the labels of `data` by how likely they are wrong.

    Args:
        data: The items, with their labels, content and context.
        method: "jury", "cnld", "probabilistic", "majority" or "consensus".
        classifier: Any scikit-learn classifier, to be cloned and fitted on the content. The jury
            hears it beside its own witnesses; the other methods use it for logistic regression.
            A pipeline gets the user's own text or columns, if it can take them.
        top: Flag this many labels, besides any that a review overruled.
        precision: Flag the longest list whose expected precision is this. For the jury only.
        beta: CNLD's threshold, by default 0.85: a label is kept when its weight is above it.
        seed: The same data and seed give the same audit.
        issues: Look for copies and outliers first. Then no near copy vouches for its twin, an
            outlier gets no suggestion, and the summary and the report show the issues.

    Raises:
        InputError: If the data or the options are wrong. The message says how to mend them.
    """
    check_options(method, top, precision, beta)
    settings = Settings(classifier, seed, BETA if beta is None else beta)
    if not isinstance(data, Dataset):
        raise InputError(f"audit takes a labelkin.Dataset, not {type(data).__name__}.")
    if method != "jury" or issues:
        data._refuse_structure("--issues" if issues else f"--method {method}")
    if data._corpus is not None:
        return Audit(_of_entities(data, data._corpus, settings, top, precision), data)
    if data._multi_label:
        return Audit(_of_label_sets(data, settings, top, precision), data)
    plan = Plan(data, settings, method, top, precision)
    sources, encoding = data._sources, data._encoding

    detection, findings = plan.examine(plan.arrays(twins=issues))
    found = plan.issues(detection) if issues else None
    if found is not None:
        findings = without_suggestions(findings, found.outliers)

    notes = Notes(data._notes)
    results = Results(
        sources, encoding, data._folder, method, seed, detection, findings, notes, issues=found
    )
    for note in (
        *detection.notes,
        *_conflicts(results),
        *_health(results),
        *_stale(encoding.arrays),
    ):
        notes.add(note)
    return Audit(results, data, plan)


def cleaned_suffixes(items: PathLike | None) -> tuple[str, ...]:
    """A CoNLL file is written back as one."""
    return conll.SUFFIXES if conll.is_conll(items) else TABLE_SUFFIXES


def _of_label_sets(
    data: Dataset, settings: Settings, top: int | None, precision: float | None
) -> SetResults:
    notes, sources = Notes(data._notes), data._sources
    if sources.roles.label is None and sources.votes is None:
        sources.items.require("label", "Name the column of labels with --label.")
    sets, encoding = encode_label_sets(sources, notes)
    _check_labels(sets.sets, sources.items.name)
    verdict = edits.detect(sets, settings)
    for note in _stale(sets.sets):
        notes.add(note)
    return SetResults.of(
        verdict, sources, encoding, data._folder, settings.seed, notes, top, precision
    )


def _of_entities(
    data: Dataset, corpus: Corpus, settings: Settings, top: int | None, precision: float | None
) -> EntityResults:
    if settings.classifier is not None:
        raise InputError("Named entities take no classifier. Give your tagger's output as probs.")
    notes, sources, seed = Notes(data._notes), data._sources, settings.seed
    encoding = encode_entities(corpus, sources, notes)
    _check_labels(encoding.arrays, corpus.name)
    verdict = spans.detect(encoding.arrays, settings)
    found = conclude_entities(corpus, encoding.arrays, verdict, seed, top, precision)
    return EntityResults(sources, encoding, data._folder, "jury", seed, *found, notes, corpus)


def check_options(
    method: str, top: int | None, precision: float | None, beta: float | None
) -> None:
    check_choice("method", method, DETECTORS)
    by_precision = precision is not None
    faults = {
        "Give only one of --top, --precision and --beta.": [top, precision, beta].count(None) < 2,
        "--top must be 0 or more.": top is not None and top < 0,
        "--precision must be above 0, up to 1.": precision is not None and not 0 < precision <= 1,
        "--precision needs the probabilities of --method jury.": by_precision and method != "jury",
        "--beta is for --method cnld.": beta is not None and method != "cnld",
    }
    for message, found in faults.items():
        if found:
            raise InputError(message)


def _check_labels(data: Encoded, name: str) -> None:
    standing = data.labels.standing[data.labels.standing != NONE]
    if (data.labels.given == NONE).all():
        raise InputError(f"{name} has no labels to audit: the label column is empty.")
    if len(standing) < FEWEST_LABELS:
        raise InputError(
            f"{name} has only {count(len(standing), 'label')}; an audit needs {FEWEST_LABELS}."
        )
    if len(np.unique(standing)) < 2:
        raise InputError(
            f"{name} has only one class, {quote(data.classes[standing[0]])}; an audit needs two."
        )


def _conflicts(results: Results) -> list[str]:
    torn = np.flatnonzero(results.rivals != NONE)
    if not len(torn):
        return []
    pair = [torn[0], results.rivals[torn[0]]]
    names = results.names(results.data.labels.standing[pair])
    one, other = (
        f"{quote(results.ids[at])} ({quote(name)})" for at, name in zip(pair, names, strict=True)
    )
    return [
        f"{len(torn):,} items are in conflict with a duplicate: the same content has different "
        f"labels, as in {one} and {other}."
    ]


def _health(results: Results) -> Iterator[str]:
    if len(pairs := results.inseparable):
        one, other = map(quote, pairs.iloc[0])
        more = f", nor {count(len(pairs) - 1, 'more pair')}" if len(pairs) > 1 else ""
        yield (
            f"The evidence cannot tell {one} from {other}{more}, so it cannot say which of the two "
            "an item should have. Merge them, or define them better."
        )
    if results.issues is not None and results.issues.coarse:
        yield "No copies are listed: the content is so coarse that items are equal by chance."


def _stale(data: Encoded) -> list[str]:
    if data.labels.random.sum() < FEWEST_SPOT_CHECKS or is_fair_sample(data.labels):
        return []
    return [
        "The spot checks are bunched in some of the rows, as when items are added after a check. "
        "They do not measure the error rate until more have been drawn."
    ]
