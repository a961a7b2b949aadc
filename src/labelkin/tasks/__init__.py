"""One class an item, several classes, or entities, behind one interface.

A `Task` (task.py) turns a user's labels into single decisions for the jury, and the jury's answers
back into `Results` (results.py). The results hold the `Units` that a reviewer rules on (units.py)
and the `Cases` that a page shows (cases.py). The floors above use only these four.

To add a task, subclass them in one module and give it a line in `TASKS`.
"""

from labelkin.tasks.entities.task import Entities
from labelkin.tasks.label_sets.task import MultiLabel
from labelkin.tasks.single_label import SingleLabel
from labelkin.tasks.task import Task

# By the name that `Dataset.task` gives.
TASKS: dict[str, type[Task]] = {
    "single label": SingleLabel,
    "label sets": MultiLabel,
    "entities": Entities,
}
