from labelkin.detect.detection import Detection
from labelkin.findings.overlaps import Overlaps

__all__ = ["Overlaps", "set_apart"]


def set_apart(data: object, detection: Detection) -> Detection:
    return detection
