"""From tables to arrays."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelkin.data import answers, cells
from labelkin.data.attributes import encode_attributes
from labelkin.data.classes import Classes, find_classes, note_lone_classes
from labelkin.data.columns import choose_columns
from labelkin.data.content import ContentEncoder
from labelkin.data.encoded import NONE, Encoded, Labels, Votes
from labelkin.data.features import encode_probs
from labelkin.data.links import encode_links
from labelkin.data.nearness import encode_nearness
from labelkin.data.sources import Sources
from labelkin.errors import Notes, log
from labelkin.wording import count, quote


@dataclass(frozen=True)
class Encoding:
    """The arrays, with what is needed to go back to names and to encode further items."""

    arrays: Encoded
    classes: Classes
    content: ContentEncoder


def encode(sources: Sources, notes: Notes) -> Encoding:
    items, roles, ids = sources.items, sources.roles, sources.ids
    classes, labels, votes = _encode_labels(sources, notes)

    log.info("Encoding content")
    has_other = sources.features is not None or sources.probs is not None
    content = ContentEncoder(choose_columns(items, roles, has_other, classes, labels.given, notes))
    blocks = content.fit_transform(items, sources.features, notes)
    probs = None if sources.probs is None else encode_probs(sources.probs, ids, classes)
    labelled = labels.given != NONE
    if (
        probs is not None
        and labelled.any()
        and (probs.argmax(axis=1) == labels.given)[labelled].all()
    ):
        notes.add(
            "The probabilities agree with every label, so they look in-sample. They can only "
            "expose wrong labels if each comes from a model that never saw that item."
        )

    log.info("Encoding context")
    relations = encode_links(sources.links, ids, roles.directed, notes) + encode_nearness(
        items, roles
    )
    attributes = encode_attributes(sources.attributes, items, roles, ids, notes)
    arrays = Encoded(
        classes.names, labels, tuple(blocks), probs, tuple(relations), tuple(attributes), votes
    )
    return Encoding(arrays, classes, content)


def _encode_labels(sources: Sources, notes: Notes) -> tuple[Classes, Labels, Votes | None]:
    items, roles, ids = sources.items, sources.roles, sources.ids
    written = sources.labels()
    voted = [] if sources.votes is None else [sources.votes.frame["label"]]
    verdicts = pd.concat([written[:0], *(table.frame["label"] for table in sources.reviews)])
    classes = find_classes(
        pd.concat([written, *voted]), verdicts[~answers.sets_aside(verdicts)], notes
    )
    if roles.label is not None:
        padded = (raw := cells.as_text(items.frame[roles.label]))[
            (raw != written) & (written != "")
        ]
        if 0 < len(padded) < (written != "").sum():
            notes.add(
                f"Spaces around {count(len(padded), 'label')}, such as "
                f"{quote(padded.iloc[0])}, were ignored."
            )

    given = classes.codes(written)
    votes = None
    if sources.votes is not None:
        votes = answers.encode_votes(sources.votes, ids, classes, notes)
        given = np.where(
            given == NONE, answers.majority(votes, len(ids), len(classes.names)), given
        )
    elif roles.annotator is not None:
        votes = answers.authors_as_votes(items.text(roles.annotator), given)
    note_lone_classes(classes.names, given, notes)

    labels = Labels.unreviewed(given, items.flags(roles.trusted) if roles.trusted else None)
    return classes, answers.with_reviews(labels, sources.reviews, ids, classes), votes
