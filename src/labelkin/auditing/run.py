"""Rank the labels of a `Dataset` by how likely they are wrong, whatever their kind."""

from typing import Any

from labelkin.auditing.checks import check_label_column, check_labels, check_options
from labelkin.auditing.plan import Plan
from labelkin.auditing.result import Audit
from labelkin.data.dataset import Dataset
from labelkin.data.structured.corpus import Corpus
from labelkin.data.structured.entities import encode_entities
from labelkin.data.structured.label_sets import encode_label_sets
from labelkin.detect.detection import BETA, Settings
from labelkin.errors import InputError, Notes
from labelkin.findings.health.issues import without_suggestions
from labelkin.findings.structured.entities import conclude_entities
from labelkin.tasks.entities import spans
from labelkin.tasks.label_sets import edits
from labelkin.views.notes import conflicts, ill_health, stale_spot_checks
from labelkin.views.results import Results
from labelkin.views.structured.entities import EntityResults
from labelkin.views.structured.label_sets import SetResults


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
    if method != "jury":
        data._refuse_structure(f"--method {method}")
    if issues:
        data._refuse_structure("The search for issues (--issues, --split)")
    plan = Plan(data, settings, method, top, precision)
    if data._corpus is not None:
        return Audit(_of_entities(plan, data._corpus), plan)
    return Audit(_of_label_sets(plan) if data._multi_label else _of_labels(plan, issues), plan)


def _of_labels(plan: Plan, issues: bool) -> Results:
    detection, findings = plan.examine(plan.arrays(twins=issues))
    found = plan.issues(detection) if issues else None
    if found is not None:
        findings = without_suggestions(findings, found.outliers)

    data, notes = plan.data, Notes(plan.data._notes)
    origin = data._sources, data._encoding, data._folder, plan.method, plan.settings.seed
    results = Results(*origin, detection, findings, notes, issues=found)
    for note in (
        *detection.notes,
        *conflicts(results),
        *ill_health(results),
        *stale_spot_checks(results.data),
    ):
        notes.add(note)
    return results


def _of_label_sets(plan: Plan) -> SetResults:
    data, seed = plan.data, plan.settings.seed
    notes, sources = Notes(data._notes), data._sources
    check_label_column(sources)
    sets, encoding = encode_label_sets(sources, notes)
    check_labels(sets.sets, sources.items.name)
    found = edits.detect(sets, plan.settings)
    for note in stale_spot_checks(sets.sets):
        notes.add(note)
    return SetResults.of(
        found, sources, encoding, data._folder, seed, notes, plan.top, plan.precision
    )


def _of_entities(plan: Plan, corpus: Corpus) -> EntityResults:
    if plan.settings.classifier is not None:
        raise InputError("Named entities take no classifier. Give your tagger's output as probs.")
    data, seed = plan.data, plan.settings.seed
    notes, sources = Notes(data._notes), data._sources
    encoding = encode_entities(corpus, sources, notes)
    check_labels(encoding.arrays, corpus.name)
    judged = spans.detect(encoding.arrays, plan.settings)
    found = conclude_entities(corpus, encoding.arrays, judged, seed, plan.top, plan.precision)
    return EntityResults(sources, encoding, data._folder, "jury", seed, *found, notes, corpus)
