"""Find wrong labels by checking each against its context."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from labelkin import measures, noise
    from labelkin.auditing import Audit, audit
    from labelkin.auditing.estimator import RobustClassifier
    from labelkin.auditing.gain import Gain
    from labelkin.auditing.versions import Diff, diff
    from labelkin.campaign.project import Project
    from labelkin.errors import InputError
    from labelkin.labelling import Labelled, label
    from labelkin.tasks.dataset import Dataset

__version__ = "0.2.0"
__all__ = [
    "Audit",
    "Dataset",
    "Diff",
    "Gain",
    "InputError",
    "Labelled",
    "Project",
    "RobustClassifier",
    "audit",
    "diff",
    "label",
    "measures",
    "noise",
]

# Names load on first use, so that `labelkin --help` imports nothing heavy.
_HOMES = {
    "Audit": "auditing",
    "Dataset": "tasks.dataset",
    "Diff": "auditing.versions",
    "Gain": "auditing.gain",
    "InputError": "errors",
    "Project": "campaign.project",
    "RobustClassifier": "auditing.estimator",
    "audit": "auditing",
    "diff": "auditing.versions",
    "label": "labelling",
    "Labelled": "labelling",
}


def __getattr__(name: str) -> object:
    if name in ("measures", "noise"):
        return import_module(f"labelkin.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'labelkin' has no attribute {name!r}")
    return getattr(import_module(f"labelkin.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
