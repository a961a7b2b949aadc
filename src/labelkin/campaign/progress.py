"""Whether more labels still help."""

from dataclasses import dataclass

import numpy as np

from labelkin.campaign.campaign import Campaign
from labelkin.data.encoded import NONE, Labels
from labelkin.detect import jury

WORTHWHILE = 0.01


@dataclass(frozen=True)
class Gain:
    """How much more often predictions agree with answers than they would with half the labels."""

    gain: float
    error: float

    @property
    def helps(self) -> bool | None:
        """None if there are too few labels to tell."""
        if self.gain >= max(WORTHWHILE, 1.5 * self.error):
            return True
        return False if self.gain + self.error < 2 * WORTHWHILE else None


def gain_from_doubling(campaign: Campaign) -> Gain | None:
    """Hide a random half of the labels, and predict them from the rest.

    The jury's guess at each label is already made from all the others, which gives the comparison.
    """
    data, verdict, standing = campaign.data, campaign.verdict, campaign.data.labels.standing
    coin = np.random.default_rng(campaign.settings.seed).random(len(data)) < 0.5
    half = data.relabelled(
        Labels.unreviewed(np.where(coin, NONE, standing), data.labels.verified != NONE)
    )
    hidden = coin & (standing != NONE)
    if verdict is None or verdict.weak or not jury.can_judge(half) or not hidden.any():
        return None
    guesses = verdict.guess, jury.detect(half, campaign.settings).guess
    with_all, with_half = (
        np.equal(guess, standing)[hidden].astype(float) for guess in map(np.asarray, guesses)
    )
    lead = with_all - with_half
    return Gain(float(lead.mean()), float(np.sqrt((lead @ lead) + 1) / len(lead)))
