"""Context-aware noisy label detection: equations 2 to 8 of the paper (arXiv 2010.09066).

An item is the centre of a star whose leaves are its linked items and its attributes. Clamping the
centre to class j leaves the leaves independent, so with leaf potentials phi (2) and co-occurrence
counts Psi (3), for each kind of edge:

    prior(i | j)     = Psi(j, i) / sum_i' Psi(j, i')                                  (4)
    b_v(i | j)       = phi_v(i) prior(i | j) / Z_vj,   Z_vj = sum_i phi_v(i) prior(i | j)
    posterior(i | j) = mean over the leaves v of b_v(i | j)                           (5, 6)
    d_j              = KL(posterior(. | j) || prior(. | j))
    l                = sum over kinds of the mean over j of max(d_label - d_j, 0)     (7)
    gamma            = 1 - l / max l                                                  (8)

A label is kept when gamma > beta.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import Floats, Ints, Sparse, chunks, one_hot, scale_rows, shares
from labelkin.data.encoded import Attributes, Encoded
from labelkin.detect.detection import Detection, Settings, Support, pick, shortlist
from labelkin.detect.paper.pool import Pool
from labelkin.detect.paper.relationship import Relationships
from labelkin.errors import InputError
from labelkin.witnesses.witness import Source


def link_divergence(links: Sparse, potentials: Floats, counts: Floats) -> Floats:
    """d for each row of `links[centre, leaf]` and each class; 0 for a centre without leaves."""
    prior = shares(counts)
    mean = scale_rows(links, 1 / np.maximum(links.sum(axis=1), 1e-12))
    normaliser = potentials @ prior.T
    divergence = np.empty((links.shape[0], len(prior)))
    for j in range(len(prior)):
        ratio = mean @ (potentials / normaliser[:, [j]])  # posterior(. | j) / prior(. | j)
        divergence[:, j] = _x_log_x(ratio) @ prior[j]
    return divergence


def attribute_divergence(found: Attributes, items: int, counts: Floats) -> Floats:
    """d for each item and each class; 0 for an item without attributes.

    A finding with confidence c has the potential c on its value and 1 - c spread over the rest.
    The posterior is then one multiple of the prior on all the values that were not found, so only
    the found ones are visited.
    """
    prior = shares(counts).T  # values by classes
    rest = ((1 - found.confidence) / max(len(prior) - 1, 1))[:, None]
    peak = found.confidence[:, None] - rest
    cells, cell = np.unique(found.item * np.int64(len(prior)) + found.value, return_inverse=True)
    owner, value = np.divmod(cells, len(prior))
    share = 1 / np.bincount(found.item)[found.item]
    findings = np.arange(len(share))
    per_item = sp.csr_array((share, (found.item, findings)), (items, len(share)))
    per_cell = sp.csr_array((share, (cell, findings)), (len(cells), len(share)))
    total = one_hot(owner, items).T

    divergence = np.empty((items, prior.shape[1]))
    for js in chunks(prior.shape[1], len(share), cells=1 << 23):
        normaliser = rest + peak * prior[found.value, js]
        unfound = per_item @ (rest / normaliser)
        ratio = unfound[owner] + per_cell @ (peak / normaliser)
        excess = _x_log_x(ratio) - _x_log_x(unfound)[owner]
        divergence[:, js] = _x_log_x(unfound) + total @ (prior[value, js] * excess)
    return divergence


def dissimilarity(divergence: Floats) -> Floats:
    """l for every class that the label could be, from one kind of edge."""
    result = np.empty_like(divergence)
    for rows in chunks(len(divergence), divergence.shape[1] ** 2):
        gaps = divergence[rows, :, None] - divergence[rows, None, :]
        result[rows] = np.maximum(gaps, 0).mean(axis=2)
    return result


def weights(dissimilarities: Floats) -> Floats:
    """gamma for a batch of labels."""
    largest = dissimilarities.max(initial=0)
    return 1 - dissimilarities / largest if largest > 1e-9 else np.ones_like(dissimilarities)


def dissimilarities(data: Encoded, model: Relationships, predicted: Floats) -> dict[Source, Floats]:
    """l of items by classes, for each kind of edge."""
    divergences = {}
    if data.relations:
        title = data.relations[0].title if len(data.relations) == 1 else "the links"
        source = Source("relation", title)
        divergences[source] = link_divergence(data.adjacency(), predicted, model.links)
    for found, counts in zip(data.attributes, model.attributes, strict=True):
        divergences[Source.of(found)] = attribute_divergence(found, len(data), counts)
    return {source: dissimilarity(divergence) for source, divergence in divergences.items()}


def detect(data: Encoded, settings: Settings) -> Detection:
    if not data.relations and not data.attributes:
        raise InputError(
            "CNLD judges labels by their context, and this data has none. Give --links, "
            "--attributes, --group, --tags or --start, or use --method jury."
        )
    pool = Pool.of(data, settings.seed)
    predicted = pool.predictions(settings.classifier)
    batch = np.flatnonzero(data.labels.unverified)
    return replace(judge(data, pool.labels, predicted, batch, settings.beta), notes=pool.notes)


def judge(data: Encoded, known: Ints, predicted: Floats, batch: Ints, beta: float) -> Detection:
    """Weigh the labels of `batch`, by models that were learnt from the `known` labels."""
    kinds = dissimilarities(data, Relationships.count(data, known, predicted), predicted)
    total = sum(kinds.values(), np.zeros(predicted.shape))
    gamma = np.ones(len(data))
    gamma[batch] = weights(total[batch, data.labels.given[batch]])
    candidates = shortlist(_label_wins_ties(-total, data.labels.given), data.labels.given)
    return Detection(
        score=1 - gamma,
        flagged=(gamma <= beta) & (gamma < 1),
        candidates=candidates,
        opinions=tuple(
            Support(source, pick(values, candidates), "dissimilarity")
            for source, values in kinds.items()
        ),
    )


def _x_log_x(values: Floats) -> Floats:
    return values * np.log(np.maximum(values, 1e-30))


def _label_wins_ties(support: Floats, given: Ints) -> Floats:
    favoured: Floats = support + 1e-12 * one_hot(given, support.shape[1]).toarray()
    return favoured
