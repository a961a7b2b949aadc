"""Detectors: each turns encoded data into a `Detection`. `findings` cuts and explains it."""

from labelkin.detect import jury
from labelkin.detect.detection import Detector
from labelkin.detect.paper import baselines, cnld

DETECTORS: dict[str, Detector] = {
    "jury": jury.detect,
    "cnld": cnld.detect,
    "probabilistic": baselines.probabilistic,
    "majority": baselines.majority,
    "consensus": baselines.consensus,
}
