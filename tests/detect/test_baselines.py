import numpy as np
from made_up import world

import labelkin
from labelkin.detect.paper.baselines import suspicion


def test_a_sure_disagreement_is_the_most_suspect_and_a_sure_agreement_the_least():
    predicted = np.array([[1, 0], [0.8, 0.2], [0.8, 0.2], [1, 0]])
    unsure = 0.7219  # the entropy of (0.8, 0.2) in bits
    expected = [1, 1 - unsure / 2, unsure / 2, 0]
    np.testing.assert_allclose(suspicion(predicted, np.array([1, 1, 0, 0])), expected, atol=1e-4)


def test_consensus_flags_some_of_what_the_majority_does():
    data = world(noise=0.3).dataset()
    majority, consensus = (
        set(labelkin.audit(data, method=method).findings.query("flagged")["id"])
        for method in ("majority", "consensus")
    )
    assert consensus < majority
