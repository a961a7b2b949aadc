"""An audit or a check in parts, from top to bottom."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, shares
from labelkin.auditing.parts.joins import Joins, Layout
from labelkin.auditing.parts.scoring import Drawn, Encoder, Reader, Scored, Scorer
from labelkin.data import layouts
from labelkin.data.classes import Classes, find_classes, refuse_measurements
from labelkin.data.encode import Encoding, content_columns, encode_evidence, encode_labels
from labelkin.data.encoded import NONE
from labelkin.data.reviews import sets_aside
from labelkin.data.roles import Roles, names
from labelkin.detect.detection import FEWEST_LABELS
from labelkin.detect.jury import leakage
from labelkin.detect.jury.delivery import Judge
from labelkin.detect.jury.model import Model
from labelkin.errors import InputError, Notes, log
from labelkin.io import cells, outputs, parts
from labelkin.io.decoding import opening
from labelkin.models.cluster import Cluster, connect
from labelkin.tasks.task import check_label_column
from labelkin.views.summary import CONFUSIONS, SUSPECTS, flagged_sentence, records
from labelkin.witnesses import panel
from labelkin.witnesses.witness import Items
from labelkin.wording import count, percent, some

# The keywords of `Dataset` that work in parts.
OPTIONS = (
    *("id", "label", "text", "use", "ignore", "features"),
    *("links", "directed", "group", "tags", "scheduler"),
)
# A model learns from this many labels, or from so many a class if that is more, as far as the
# numbers that they hold fit the memory.
LEARNT, LEARNT_A_CLASS, MOST_CELLS = 150_000, 300, 40_000_000
MEASURED = 20_000  # labels that show a set's noise
FEWEST_LEARNT = 5  # labels of a class, below which it cannot be told from the others
SPELLINGS = 1_000_000  # labels in which slips of spelling are looked for


@dataclass(frozen=True)
class Request:
    """A set of items: its table, its `.npy` file of features, and the folder for its findings."""

    items: Path
    features: Path | None = None
    out: Path | None = None


def run(sets: Sequence[Request], describe: dict[str, Any], seed: int = 0) -> list[dict[str, Any]]:
    """Audit the only set, or check the later ones against the first. Gives their summaries.

    An audit splits the items into two halves at random, and scores each by a model that learnt
    from a sample of the other. With links it does so twice: the second pass counts each
    neighbour's likeliest class instead of its label. `describe` holds any of the `OPTIONS`.
    """
    notes, links = Notes(), list(describe.get("links", []))
    inputs = [*links, *(path for one in sets for path in (one.items, one.features) if path)]
    folder = next((one.out for one in sets if one.out), Path())
    outputs.prepare_folder(folder, [], [])
    with _scratch(folder) as scratch, connect(describe.get("scheduler")) as cluster:
        layout, width = _lay_out(sets, describe, Path(scratch).resolve())
        judged = range(len(sets) > 1, len(sets))
        places = [np.flatnonzero(layout.sets == own).tolist() for own in range(len(sets))]
        for own in judged:
            _check_folder(sets[own].out, len(places[own]), inputs)

        counted = cluster.map(layout.index_items, range(len(layout.pieces)), "Reading the labels")
        labels = [sum((counted[place] for place in own), Counter[str]()) for own in places]
        classes, sizes = _classes(sets, labels, notes)
        joins = Joins.of(layout, classes, shares(sizes[0] + np.float32(0.5)), cluster, notes)

        learnt = min(max(LEARNT, LEARNT_A_CLASS * len(sizes[0])), MOST_CELLS // width)
        wanted = [2 * learnt] if len(sets) == 1 else [learnt, *[MEASURED] * len(judged)]
        features = [one.features and one.features.expanduser().resolve() for one in sets]
        reader = Reader(joins, features, np.array(wanted) / sizes.sum(axis=1), seed)
        scorers = _fit(reader, _draw(reader, sets, cluster), sizes, notes)
        if layout.links and len(sets) == 1:
            cluster.map(scorers[0].mend, places[0], "Mending the neighbours' labels")
            reader = replace(reader, joins=replace(joins, mended=True))
            scorers = _fit(reader, _draw(reader, sets, cluster), sizes, notes)

        scored = [
            cluster.map(scorer.score, places[own], "Scoring the parts")
            for own, scorer in zip(judged, scorers, strict=True)
        ]
        for own, found in zip(judged, scored, strict=True):
            _publish(found, sets[own].out, inputs)
    return [
        _summary(found, labels[own].total(), scorer, Notes(notes))
        for own, found, scorer in zip(judged, scored, scorers, strict=True)
    ]


def _scratch(folder: Path) -> TemporaryDirectory[str]:
    """A folder for working files. It is beside the findings, where Dask's workers can see it."""
    try:
        return TemporaryDirectory(prefix=".labelkin-", dir=folder, ignore_cleanup_errors=True)
    except OSError as error:
        raise InputError(
            f"Cannot write in {folder}: {error.strerror}. Choose another --out."
        ) from None


def _lay_out(
    sets: Sequence[Request], describe: dict[str, Any], scratch: Path
) -> tuple[Layout, int]:
    """Cut the tables into pieces, and find the columns' roles. Also gives the width of a row."""
    shapes = [_shape(one.features) for one in sets]
    if len({shape and shape[1] for shape in shapes}) > 1:
        raise InputError("--features and --new-features must be given together, and equally wide.")
    width = shapes[0][1] if shapes[0] else 0
    pieces = [parts.pieces(one.items, scratch, width) for one in sets]
    for one, own, shape in zip(sets, pieces, shapes, strict=True):
        if not (size := sum(map(len, own))):
            raise InputError(f"{one.items} has no rows.")
        if shape and shape[0] != size:
            raise InputError(
                f"{one.features} has {count(shape[0], 'row')}, but {one.items} has "
                f"{count(size, 'item')}. Give one row per item, in the same order."
            )
    head = replace(pieces[0][0], stop=min(pieces[0][0].stop, MEASURED)).read(Notes(silent=True))
    lists: dict[str, Any] = {
        name: names(describe.get(name)) for name in ("text", "use", "ignore", "group", "tags")
    }
    roles = Roles(id=describe.get("id"), directed=describe.get("directed", False), **lists)
    sources = layouts.as_items(head, roles, names(describe.get("label")), [], multi_label=False)
    check_label_column(sources)
    if sources.votes is not None or sources.roles.label not in head.columns:
        raise InputError("A set in parts needs one row for each item, and one column of labels.")
    refuse_measurements(sources.items, str(sources.roles.label))
    links = [piece for path in describe.get("links", []) for piece in parts.pieces(path, scratch)]
    return Layout.of(pieces, links, sources.roles, scratch), width + len(head.columns)


def _shape(features: Path | None) -> tuple[int, ...] | None:
    if features is None:
        return None
    with opening(features) as path:
        try:
            matrix = np.lib.format.open_memmap(path, mode="r")
        except ValueError:
            matrix = None
    if matrix is None or matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{features}: a set in parts takes its features as one matrix in .npy.")
    return matrix.shape


def _classes(
    sets: Sequence[Request], labels: list[Counter[str]], notes: Notes
) -> tuple[Classes, Ints]:
    """The classes, and sets by classes: the number of labels."""
    counts = [pd.Series(own).sort_index().drop("", errors="ignore") for own in labels]
    counts = [own[~sets_aside(pd.Series(own.index, dtype=cells.TEXT))] for own in counts]
    classes = Classes([], {})
    for one, own in zip(sets, counts, strict=True):
        if own.empty:
            raise InputError(f"{one.items} has no labels: the label column is empty.")
        repeats = np.ceil(own * min(1, SPELLINGS / own.sum())).astype(int)
        said = pd.Series(own.index.repeat(repeats), dtype=cells.TEXT)
        classes += find_classes(said[classes.codes(said) == NONE], said[:0], notes)
    sizes = [
        np.bincount(classes.codes(pd.Series(own.index)), own, len(classes.names)) for own in counts
    ]
    return classes, np.array(sizes, int)


def _draw(reader: Reader, sets: Sequence[Request], cluster: Cluster) -> list[Drawn]:
    """A sample of each set."""
    owners = reader.joins.layout.sets
    drawn = cluster.map(reader.draw, range(len(owners)), "Drawing a sample")
    return [
        Drawn.together([drawn[place] for place in np.flatnonzero(owners == own)], str(one.items))
        for own, one in enumerate(sets)
    ]


def _fit(reader: Reader, samples: list[Drawn], sizes: Ints, notes: Notes) -> list[Scorer]:
    """Learn from the sample of the first set, and give a scorer for each set that is judged."""
    sources, seed, silent = samples[0].sources, reader.seed, Notes(silent=True)
    sources = replace(sources, items=replace(sources.items, notes=notes))
    classes, labels, _ = encode_labels(sources, silent, reader.joins.classes)
    evidence, content = encode_evidence(
        sources, content_columns(sources, classes, labels, notes), notes
    )
    arrays = replace(evidence, classes=classes.names, labels=labels)
    if not (arrays.content or samples[0].kin):
        raise InputError(
            "There is nothing to check the labels against. Give content (--text, --use or "
            "--features) or context (--links, --group or --tags)."
        )
    holdout = panel.hold_out(arrays, seed)
    leaks = leakage.find(arrays, holdout)
    for note in leaks.notes:
        notes.add(note)
    encoder = Encoder(Encoding(arrays.subset(np.arange(1)), classes, content), leaks.columns)
    old = Items.of(arrays.without(leaks.columns), encoder.kin(samples[0]))
    del arrays, evidence

    second = samples[0].second
    taught = [second, ~second] if len(samples) == 1 else [np.ones(len(second), bool)]
    if any(own.sum() < FEWEST_LABELS or len(np.unique(labels.given[own])) < 2 for own in taught):
        raise InputError(f"{sources.items.name} has too few labels or classes to audit in parts.")
    seen = [np.bincount(labels.given[own], minlength=len(classes.names)) for own in taught]
    unknown = np.min(seen, axis=0) < FEWEST_LEARNT
    if (lost := unknown * sizes[len(samples) > 1 :].sum(axis=0)).any():
        notes.add(
            f"{count(int(lost.sum()), 'label')} cannot be judged, since the sample holds too few "
            f"items of their class to learn it: {some(np.array(classes.names)[lost > 0])}."
        )
    models = [Model.fit(old, replace(holdout, fitted=own)) for own in taught]

    log.info("Measuring the noise")

    def judge(model: Model, items: Items, rows: Ints) -> Judge:
        items = items.subset(np.sort(np.random.default_rng(seed).permutation(rows)[:MEASURED]))
        return Judge.of_sample(model, items, unknown[items.data.labels.given], seed)

    if len(samples) == 1:
        pairs = zip(models, taught, strict=True)
        panels = [[judge(model, old, np.flatnonzero(~own)) for model, own in pairs]]
    else:
        new = (encoder.items(sample, silent) for sample in samples[1:])
        panels = [[judge(models[0], items, np.arange(len(items.data)))] for items in new]
    return [Scorer(reader, encoder, judges, unknown) for judges in panels]


def _part_names(number: int) -> list[str]:
    return [f"part-{place:05}.parquet" for place in range(number)]


def _check_folder(folder: Path | None, number: int, inputs: list[Path]) -> None:
    """Any other Parquet file in the folder would be read as findings, so it must be replaceable."""
    if folder is not None:
        earlier = [path.name for path in folder.glob("*.parquet")]
        outputs.prepare_folder(folder, sorted({*_part_names(number), *earlier}), inputs)


def _publish(found: list[Scored], folder: Path | None, inputs: list[Path]) -> None:
    """Give the working files their names, only now that all of them are there."""
    if folder is None:
        return
    for earlier in folder.glob("*.parquet"):
        outputs.remove(earlier)
    for one, name in zip(found, _part_names(len(found)), strict=True):
        with outputs.replacing(folder / name, inputs) as draft:
            one.path.replace(draft)


def _summary(found: list[Scored], items: int, scorer: Scorer, notes: Notes) -> dict[str, Any]:
    """The keys of an audit's summary that do not need all the items at once."""
    pairs = pd.concat([one.pairs for one in found]).groupby(level=[0, 1]).sum()
    classes = pairs.groupby("label").sum()
    labels, flagged, wrong = (classes[name].sum() for name in ("items", "flagged", "wrong"))
    classes = classes.assign(error_rate=classes.pop("wrong") / classes["items"])
    confusions = pairs.loc[pairs["flagged"] > 0, ["flagged"]].nlargest(CONFUSIONS, "flagged")
    weak = not all(judge.model.beyond_luck for judge in scorer.judges)
    sources = list(scorer.judges[0].model.alone)
    headline = [
        flagged_sentence(flagged, labels),
        "The evidence is too weak to judge these labels."
        if weak
        else f"By the evidence alone, about {wrong:,.0f} are wrong ({percent(wrong / labels)}).",
    ]
    for note in [note for one in found for note in one.notes][:SUSPECTS]:
        notes.add(note)
    return {
        "method": "jury",
        "items": items,
        "labels": int(labels),
        "flagged": int(flagged),
        "wrong": round(wrong),
        "error_rate": float(wrong / labels),
        "error_interval": None,
        "error_basis": "evidence",
        "weak_evidence": weak,
        "headline": headline,
        "used": {
            "labels": [f"{labels:,} in {count(len(classes), 'class', 'classes')}"],
            "content": [source.name for source in sources if source.kind == "content"],
            "context": [source.name for source in sources if source.kind != "content"],
        },
        "confusions": records(confusions.reset_index()),
        "classes": records(classes.sort_values("error_rate", ascending=False).reset_index()),
        "suspects": records(pd.concat([one.suspects for one in found]).nlargest(SUSPECTS, "score")),
        "patterns": [],
        "parts": len(found),
        "notes": list(notes),
    }
