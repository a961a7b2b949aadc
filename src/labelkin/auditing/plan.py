"""Moved."""

from typing import Any

from labelkin.tasks import TASKS
from labelkin.tasks.task import Options
from labelkin.views.gain import Gain


class Plan:
    def __init__(self, data: Any, settings: Any) -> None:
        self.task = TASKS[data.task](data, Options(settings))

    def gain(self, classifier: Any) -> Gain:
        self.task.check_labels()
        return Gain(self.task.gain(classifier), had_probs=self.task.arrays.probs is not None)
