"""From the jury's verdict on each word to one on whole entities.

Tags are IOB2 codes: 0 is O, and type t has B = 2t + 1 and I = 2t + 2. A sentence's true tags z have

    P(z) ~ product over words of  p_i(z_i) x link(z_(i-1), z_i)

where p_i is the jury's chance for each tag of word i, from the evidence and the given tag together.
The jury scored each word alone, so `link` puts back how much more often two tags follow each other
than such scores expect. It is 0 for a pair that is not valid, such as O and then I-PER.

A labeller who takes "New York City" for a person makes one mistake, and not three. So where a word
only continues the mistake of the word before it, its own tag counts little in p_i.
"""

from dataclasses import dataclass, replace

import numpy as np

from labelkin.arrays import TINY, Floats, Ints, Mask, chunks, shares
from labelkin.data.encoded import Encoded, Words
from labelkin.detect import jury
from labelkin.detect.detection import Detection, Settings
from labelkin.io.formats.corpus import can_follow, is_inside, type_of

# Given that one word of an entity is mistagged, the chance that the next word is mistagged alike.
# It is set low because the jury's rate of mistakes is per word: that rate is applied to the first
# word, and it already includes the later words of mistagged entities.
CARRIED = 0.3
# A cap on P(the given tag | another tag is true) / P(the given tag | it is true). The jury's doubt
# about one word can imply a larger ratio. Multiplied over the words of a long entity, that would
# outweigh all the evidence.
MOST_SLIP = 0.15
LEAST = 1e-30  # keeps products and divisors above 0
# Each sentence's likeliest tags are found once for each of these weights, which multiply the
# chances of the given tags. The weight 1 gives the best guess. Smaller ones bring out the next best
# change where that guess made none, since --top may flag more words than the best guess changes.
OWN_TAG_WEIGHTS = (1, 0.4, 0.1, 0.01, 1e-3)


@dataclass(frozen=True)
class Spans:
    """The verdict on whole entities.

    Attributes:
        detection: Each word's chances, given that the tags of its sentence must form valid spans.
        instead: The likeliest other tagging of each region, or its own tags where there is none.
            Any of its `regions` can replace the standing tags, and the spans stay valid.
    """

    detection: Detection
    instead: Ints


def detect(data: Encoded, settings: Settings) -> Spans:
    return as_spans(data, jury.detect(data, settings))


def as_spans(data: Encoded, words: Detection) -> Spans:
    """Tie the jury's verdicts on single `words` together, along each sentence."""
    assert isinstance(data.structure, Words)
    assert words.chances is not None
    assert words.clarity is not None
    assert words.repair_margin is not None
    given, tags = data.labels.given, words.candidates.astype(np.int32)
    chain = Chain(data.structure.sentence)
    valid = can_follow(np.roll(tags, 1, axis=0)[:, :, None], tags[:, None, :])
    valid[chain.first] = ~is_inside(tags[chain.first, None, :])
    standing = data.labels.ruling
    valid &= (data.labels.unverified[:, None] | (tags == standing[:, None]))[:, None, :]
    chances = chain.marginals(_potentials(data, words, chain.first) * valid)
    own = tags == given[:, None]
    score = (chances * ~own).sum(axis=1, dtype=float).clip(0, 1)

    instead, taken = standing.copy(), np.zeros(len(given), bool)
    barred = np.where(valid, np.float32(0), np.float32(-np.inf))
    for weight in OWN_TAG_WEIGHTS:
        gains = np.where(own, weight * chances, chances) - np.float32(1e-9) * ~own
        path = tags[np.arange(len(tags)), chain.best(barred, gains)]
        region = regions(standing, path)
        fresh = (np.bincount(region, path != standing) > 0) & (np.bincount(region, taken) == 0)
        instead[fresh[region]] = path[fresh[region]]
        taken |= fresh[region]
    # The margin for a repair grows with the evidence's uncertainty. That is measured on the words
    # of entities, since nearly every O is certain.
    undecided = 1 - words.clarity
    margin = words.repair_margin * undecided[given > 0].mean() / (undecided.mean() + TINY)
    detection = replace(words, score=score, chances=chances, repair_margin=margin)
    return Spans(detection, instead)


def regions(one: Ints, other: Ints) -> Ints:
    """For each word, the first of the shortest stretch that cuts no entity of either tagging."""
    return np.maximum.accumulate(np.arange(len(one)) * ~(is_inside(one) | is_inside(other)))


def _potentials(data: Encoded, words: Detection, first: Mask) -> Floats:
    """The factors of P(z): words, by the candidates of the word before, by their own."""
    assert words.belief is not None
    assert words.chances is not None
    given, tags, number = data.labels.given, words.candidates.astype(np.int32), len(data.classes)
    own, follows = tags == given[:, None], np.flatnonzero(~first)
    standing = data.labels.ruling
    seen = np.bincount(standing[follows - 1] * number + standing[follows], minlength=number**2)
    expected = np.zeros(number**2)
    for part in chunks(len(follows), tags.shape[1] ** 2):
        at = follows[part]
        cells = tags[at - 1, :, None] * number + tags[at, None, :]
        both = words.belief[at - 1, :, None] * words.belief[at, None, :]
        expected += np.bincount(cells.ravel(), both.ravel(), number**2)
    often, due = (shares(one.reshape(number, number) + 0.5) for one in (seen, expected))
    link = (often / due).astype(np.float32)

    odds = (words.belief + TINY) / ((words.belief * own).sum(axis=1, keepdims=True) + TINY)
    kept = (words.chances * own).sum(axis=1, keepdims=True)
    # The words of an entity share most of their clues, so n of them count for the root of n.
    entity = regions(given, given)
    power = np.bincount(entity)[entity, None].astype(np.float32) ** -0.5
    # How much likelier the jury finds the given tag as a slip for each candidate than as the truth.
    slip = np.where(own, 1, np.minimum(words.chances / (kept * odds + LEAST), MOST_SLIP))
    alone = np.where(data.labels.unverified[:, None], odds**power * slip, words.chances)
    carried = np.maximum(CARRIED * odds**power, alone)
    potentials = np.repeat(alone[:, None, :], tags.shape[1], axis=1)
    for part in chunks(len(follows), tags.shape[1] ** 2):
        at = follows[part]
        before, now, label = tags[at - 1, :, None], tags[at, None, :], given[at, None, None]
        same_mistake = (
            (type_of(before) == type_of(now))
            & (type_of(given[at - 1]) == type_of(given[at]))[:, None, None]
            & (type_of(now) != type_of(label))
            & (is_inside(now) | (now == 0))
            & (is_inside(label) | (label == 0))
        )
        potentials[at] = np.where(same_mistake, carried[at, None, :], potentials[at])
        potentials[at] *= link[before, now]
    return np.asarray(potentials + np.float32(LEAST))


class Chain:
    """Inference on a linear chain, for all sentences at once, one word position at a time."""

    def __init__(self, sentence: Ints) -> None:
        self.first = np.diff(sentence, prepend=-1) != 0
        place = np.arange(len(sentence)) - np.flatnonzero(self.first)[self.first.cumsum() - 1]
        self.later = np.split(np.argsort(place, kind="stable"), np.bincount(place).cumsum())[1:-1]

    def marginals(self, potentials: Floats) -> Floats:
        """The forward-backward algorithm."""
        forward = shares(potentials[:, 0].astype(float))
        backward = np.ones_like(forward)
        for at in self.later:
            forward[at] = shares(np.einsum("ia,iab->ib", forward[at - 1], potentials[at]))
        for at in reversed(self.later):
            backward[at - 1] = shares(np.einsum("iab,ib->ia", potentials[at], backward[at]))
        return shares(forward * backward).astype(np.float32)

    def best(self, steps: Floats, gains: Floats) -> Ints:
        """Viterbi's algorithm: each word's place on the path with the greatest sum."""
        total, came = steps[:, 0] + gains.astype(float), np.zeros(gains.shape, np.int8)
        for at in self.later:
            ways = total[at - 1, :, None] + steps[at]
            came[at], total[at] = ways.argmax(axis=1), ways.max(axis=1) + gains[at]
        path: Ints = total.argmax(axis=1)
        for at in reversed(self.later):
            path[at - 1] = came[at, path[at]]
        return path
