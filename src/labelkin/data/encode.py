"""Turn the tables that were read into integer-coded arrays: labels, votes, opinions, evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from labelkin.arrays import Ints, one_hot
from labelkin.data import embeddings
from labelkin.data.classes import (
    Classes,
    find_classes,
    note_lone_classes,
    refuse_measurements,
    unlisted,
)
from labelkin.data.columns import ContentColumns, choose_columns
from labelkin.data.content import ContentEncoder
from labelkin.data.context import encode_attributes, encode_links, encode_nearness
from labelkin.data.encoded import NONE, UNNAMED, Encoded, Labels, Votes
from labelkin.data.features import (
    check_classes,
    encode_probs,
    note_in_sample,
    note_spare_classes,
    note_swapped_classes,
)
from labelkin.data.ids import locate
from labelkin.data.reviews import sets_aside, trusted_rows, with_reviews
from labelkin.data.sources import Sources
from labelkin.errors import InputError, Notes, log
from labelkin.io import cells
from labelkin.io.table import Table
from labelkin.wording import count, did_you_mean, quote, some


@dataclass(frozen=True)
class Encoding:
    """The arrays, with what is needed to go back to names and to encode further items."""

    arrays: Encoded
    classes: Classes
    content: ContentEncoder


def encode(sources: Sources, notes: Notes) -> Encoding:
    """Encode items that have one label each, with all their evidence."""
    if sources.roles.label is not None:
        refuse_measurements(sources.items, sources.roles.label)
    classes, labels, votes = encode_labels(sources, notes)
    evidence, content = encode_evidence(
        sources, content_columns(sources, classes, labels, notes), notes
    )
    probs = None
    if sources.probs is not None:
        check_classes(sources.probs, classes, labels.given)
        note_spare_classes(sources.probs, classes, notes)
        note_swapped_classes(sources.probs, sources.ids, classes, labels.given, notes)
        probs, labelled = encode_probs(sources.probs, sources.ids, classes), labels.given != NONE
        note_in_sample((probs.argmax(axis=1) == labels.given)[labelled], notes)
    arrays = replace(evidence, classes=classes.names, labels=labels, probs=probs, votes=votes)
    opinions = encode_opinions(sources.items, sources.roles.opinion, classes, notes)
    arrays = replace(arrays, opinions=opinions)
    return Encoding(arrays, classes, content)


def content_columns(
    sources: Sources, classes: Classes, labels: Labels, notes: Notes
) -> ContentColumns:
    """Which columns are content. The labels are needed to leave out any that give them away."""
    has_other = sources.features is not None or sources.probs is not None
    columns = choose_columns(sources.items, sources.roles, has_other, classes, labels.given, notes)
    if sources.embeddings is None and sources.scheduler:
        notes.add("--scheduler was not used, since it serves only --embed.")
    if sources.embeddings is None and not has_other:
        embeddings.suggest(sources.items, columns.text, notes)
    return columns


def encode_evidence(
    sources: Sources, columns: ContentColumns, notes: Notes
) -> tuple[Encoded, ContentEncoder]:
    """Content and context, which do not depend on any label."""
    items, roles, ids = sources.items, sources.roles, sources.ids
    log.info("Encoding content")
    content = ContentEncoder(columns)
    blocks = content.fit_transform(sources, notes)
    log.info("Encoding context")
    links = encode_links(sources.links, ids, roles.directed, notes)
    evidence = Encoded(
        classes=[],
        labels=Labels.unreviewed(np.full(len(ids), NONE)),
        content=tuple(blocks),
        texts=tuple(items.text(column) for column in columns.text),
        columns=content.as_columns(items),
        relations=(*links, *encode_nearness(items, roles)),
        attributes=tuple(encode_attributes(sources.attributes, items, roles, ids, notes)),
    )
    pa.default_memory_pool().release_unused()  # Arrow would keep the memory it matched ids in
    return evidence, content


def encode_labels(
    sources: Sources, notes: Notes, known: Classes | None = None
) -> tuple[Classes, Labels, Votes | None]:
    """The classes, the labels with any reviews applied, and the annotators' votes.

    Classes that are `known` from other items keep their codes, and any new ones follow them.
    """
    items, roles = sources.items, sources.roles
    written = sources.labels()
    voted = [] if sources.votes is None else [sources.votes.frame["label"]]
    verdicts = pd.concat([written[:0], *(table.frame["label"] for table in sources.reviews)])
    said = pd.concat([written, *voted])
    said, verdicts = said[~sets_aside(said)], verdicts[~sets_aside(verdicts)]
    if known is None:
        classes = find_classes(said, verdicts, notes)
    else:
        unknown = (one[known.codes(one) == NONE] for one in (said, verdicts))
        classes = known + find_classes(next(unknown), next(unknown), notes)
    if roles.label is not None:
        raw = cells.as_text(items.frame[roles.label])
        padded = raw[(raw != written) & (written != "")]
        if 0 < len(padded) < (written != "").sum():
            notes.add(
                f"Spaces around {count(len(padded), 'label')}, such as "
                f"{quote(padded.iloc[0])}, were ignored."
            )

    labels, votes = coded_labels(sources, written, classes, notes)
    if known is None:
        note_lone_classes(classes.names, labels.given, notes)
    return classes, labels, votes


def coded_labels(
    sources: Sources, written: pd.Series, classes: Classes, notes: Notes
) -> tuple[Labels, Votes | None]:
    """The `written` labels, the votes and the reviews, as codes of `classes`.

    An item without a label takes the majority of its votes.
    """
    items, roles, ids = sources.items, sources.roles, sources.ids
    given, aside = classes.codes(written), sets_aside(written)
    trusted = trusted_rows(sources) & (given != NONE)
    votes = None
    if sources.votes is not None:
        votes = encode_votes(sources.votes, ids, classes, notes)
        given = np.where(
            (given == NONE) & ~aside, majority(votes, len(ids), len(classes.names)), given
        )
    elif roles.annotator is not None:
        votes = authors_as_votes(items.text(roles.annotator), given)
    labels = replace(Labels.unreviewed(given, trusted), set_aside=aside)
    return with_reviews(labels, sources.reviews, ids, classes), votes


def encode_votes(table: Table, ids: pd.Series, classes: Classes, notes: Notes) -> Votes:
    """The votes as arrays. If an annotator voted on an item twice, the later vote counts."""
    table = table.only(
        (table.frame["label"] != "").to_numpy(bool) & ~sets_aside(table.frame["label"])
    )
    (item,), known = locate(table, ["id"], ids, notes)
    rows = table.frame[known].assign(id=item)
    repeats = rows.duplicated(["id", "annotator"], keep="last") & (rows["annotator"] != "")
    rows = rows[~repeats].sort_values(["id", "annotator"], kind="stable")
    if rows.empty:
        raise InputError(f"{table.name} holds no votes.")
    who, names = _annotators(rows["annotator"])
    return Votes(names, rows["id"].to_numpy(), who, classes.codes(rows["label"]), sole=False)


def authors_as_votes(authors: pd.Series, given: Ints) -> Votes | None:
    """Each label as the one vote on its item, by the annotator who is named beside it."""
    item = np.flatnonzero(given != NONE)
    if (authors.iloc[item] == "").all():
        return None
    who, names = _annotators(authors.iloc[item])
    return Votes(names, item, who, given[item], sole=True)


def _annotators(names: pd.Series) -> tuple[Ints, list[str]]:
    codes, distinct = pd.factorize(names.mask(names == "", UNNAMED), sort=True)
    return codes, list(distinct)


def encode_opinions(
    items: Table, columns: Sequence[str], classes: Classes, notes: Notes
) -> dict[str, Ints]:
    """Each column's class for each item, or NONE where it is blank or names no known class."""
    opinions = {}
    for column in columns:
        said = unlisted(items, column).text(column)
        codes = classes.codes(said)
        unknown = said[(codes == NONE) & (said != "").to_numpy(bool) & ~sets_aside(said)]
        if len(unknown):
            common = unknown.value_counts().index
            notes.add(
                f"The opinion {quote(column)} names no known class for "
                f"{count(len(unknown), 'item')}, and abstains there: {some(common, 3)}."
                + did_you_mean(common[0], classes.names)
            )
        if (codes != NONE).any():
            opinions[column] = codes
        elif not len(unknown):
            notes.add(f"The opinion {quote(column)} is empty.")
    return opinions


def majority(votes: Votes, items: int, classes: int) -> Ints:
    """Each item's commonest vote. A tie goes to the annotators who agree most with the others."""
    ballots, owners = one_hot(votes.label, classes), one_hot(votes.item, items).T.tocsr()
    allies = (owners @ ballots)[votes.item, votes.label] - 1
    others = np.bincount(votes.item, minlength=items)[votes.item] - 1
    record = np.bincount(votes.annotator, allies) / (np.bincount(votes.annotator, others) + 1)
    best_last = np.lexsort((record[votes.annotator], allies))
    winners = np.full(items, NONE)
    winners[votes.item[best_last]] = votes.label[best_last]
    return winners
