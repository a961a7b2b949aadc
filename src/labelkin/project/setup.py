"""What is decided when a project starts, and holds for all its life."""

from dataclasses import asdict, dataclass
from typing import Any

from labelkin.data.columns import ContentColumns
from labelkin.data.roles import Roles
from labelkin.detect.detection import Settings
from labelkin.errors import InputError
from labelkin.loop.campaign import Policy
from labelkin.loop.policies import POLICIES
from labelkin.loop.pseudo import FILTERS, with_pseudo_labels
from labelkin.loop.strategies import STRATEGIES
from labelkin.wording import check_choice


@dataclass(frozen=True)
class Setup:
    """`classifier` only names a user's own, since no object is ever stored."""

    roles: Roles
    columns: ContentColumns
    strategy: str
    policy: str
    pseudo: str | None
    beta: float
    seed: int
    classifier: str | None
    multi_label: bool = False

    def __post_init__(self) -> None:
        check_choice("strategy", self.strategy, STRATEGIES)
        check_choice("policy", self.policy, POLICIES)
        check_choice("pseudo-label filter", self.pseudo or "all", FILTERS)
        self.settings(None)
        self.check_strategy(self.strategy)
        if self.multi_label and (self.policy not in ("repair", "keep") or self.pseudo):
            raise InputError(
                "Several labels an item take --policy repair or keep, and no --pseudo: CNLD and "
                "the others need one label an item."
            )

    def check_strategy(self, strategy: str | None) -> None:
        if self.multi_label and strategy not in (None, "value", "random"):
            raise InputError("Several labels an item take --strategy value or random.")

    def settings(self, classifier: Any) -> Settings:
        return Settings(classifier, self.seed, self.beta)

    def updating(self) -> Policy:
        policy = POLICIES[self.policy]
        return with_pseudo_labels(policy, FILTERS[self.pseudo]) if self.pseudo else policy

    def as_json(self) -> dict[str, Any]:
        """A project of single labels stays as the first release can read it."""
        return {key: value for key, value in asdict(self).items() if key != "multi_label" or value}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Setup":
        parts: dict[str, Any] = {
            "roles": Roles(**stored["roles"]),
            "columns": ContentColumns(**stored["columns"]),
        }
        return cls(**stored | parts)
