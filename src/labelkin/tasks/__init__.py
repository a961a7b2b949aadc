"""One class an item, several classes, or named entities, behind one interface.

A `Task` (task.py) reads the user's labels, turns them into single decisions for the jury, and turns
the jury's answers back into `Results` (results.py). The results hold the `Units` that a reviewer
rules on (units.py) and the `Cases` that a page shows (cases.py). The floors above use only these
four classes, so they never ask which task they have.

To add a task, subclass `Task` in a new module and list it in `TASKS`.
"""

from labelkin.tasks.entities import Entities
from labelkin.tasks.label_sets import MultiLabel
from labelkin.tasks.single_label import SingleLabel
from labelkin.tasks.task import Task

# By name. Where the user names none, the first task that recognises the input gets it, and input
# that none recognises has one class an item.
TASKS: dict[str, Task] = {task.name: task for task in (Entities(), MultiLabel(), SingleLabel())}
