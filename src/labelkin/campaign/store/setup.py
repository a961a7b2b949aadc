"""What is decided when a project starts, and holds for all its life."""

from dataclasses import asdict, dataclass, fields
from typing import Any, TypeVar

from labelkin.campaign.campaign import Policy
from labelkin.campaign.policies import FILTERS, POLICIES, with_pseudo_labels
from labelkin.campaign.store.store import Store
from labelkin.campaign.strategies import STRATEGIES
from labelkin.data.columns import ContentColumns
from labelkin.data.roles import Roles
from labelkin.detect.detection import Settings
from labelkin.errors import InputError
from labelkin.tasks import TASKS
from labelkin.wording import check_choice, quote

_Part = TypeVar("_Part")


@dataclass(frozen=True)
class Setup:
    """A project's settings.

    `classifier` is only the class name of a user's own classifier, since no object is ever stored.
    `revision` pins the embedding model, so that later items get vectors like the first ones.

    The fields, with those of `Roles` and `ContentColumns`, are stored by name. A new one needs a
    default; to rename or drop one, see `migrations.py`.
    """

    roles: Roles
    columns: ContentColumns
    strategy: str
    policy: str
    pseudo: str | None
    beta: float
    seed: int
    classifier: str | None
    revision: str | None = None
    task: str = "single label"

    def __post_init__(self) -> None:
        check_choice("task", self.task, TASKS)
        check_choice("strategy", self.strategy, STRATEGIES)
        check_choice("policy", self.policy, POLICIES)
        check_choice("pseudo-label filter", self.pseudo or "all", FILTERS)
        self.settings(None)
        self.check_strategy(self.strategy)
        task = TASKS[self.task]
        if not task.has_classifier and (self.policy not in ("repair", "keep") or self.pseudo):
            raise InputError(
                f"With {task.title}, use --policy repair or keep, and no --pseudo. CNLD and the "
                "others need one label an item."
            )

    def check_strategy(self, strategy: str | None) -> None:
        task = TASKS[self.task]
        if not task.has_classifier and strategy not in (None, "value", "random"):
            raise InputError(f"With {task.title}, use --strategy value or random.")

    def settings(self, classifier: Any) -> Settings:
        return Settings(classifier, self.seed, self.beta)

    def full_policy(self) -> Policy:
        """The update policy, with pseudo-labelling if that was chosen."""
        policy = POLICIES[self.policy]
        return with_pseudo_labels(policy, FILTERS[self.pseudo]) if self.pseudo else policy

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def load(cls, store: Store) -> "Setup":
        with store.decoding("settings"):
            (stored,) = (detail["setup"] for detail in store.details("init").values())
            parts: dict[str, Any] = {
                "roles": _restored(Roles, stored["roles"]),
                "columns": _restored(ContentColumns, stored["columns"]),
            }
            return _restored(cls, stored | parts)


def _restored(kind: type[_Part], stored: dict[str, Any]) -> _Part:
    """A setting from a later release is passed over if it is blank, and refused if it is in use."""
    known = {one.name for one in fields(kind)}  # type: ignore[arg-type]
    for name, value in stored.items():
        if name not in known and value not in (None, []) and value is not False:
            raise InputError(
                f"The project uses the setting {quote(name)}, which this labelkin does not know. "
                "Upgrade labelkin."
            )
    return kind(**{name: stored[name] for name in known & set(stored)})
