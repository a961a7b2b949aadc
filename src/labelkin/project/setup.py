"""What is decided when a project starts, and holds for all its life."""

from dataclasses import asdict, dataclass
from typing import Any

from labelkin.data.columns import ContentColumns
from labelkin.data.roles import Roles
from labelkin.detect.detection import Settings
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

    def __post_init__(self) -> None:
        check_choice("strategy", self.strategy, STRATEGIES)
        check_choice("policy", self.policy, POLICIES)
        check_choice("pseudo-label filter", self.pseudo or "all", FILTERS)
        self.settings(None)

    def settings(self, classifier: Any) -> Settings:
        return Settings(classifier, self.seed, self.beta)

    def updating(self) -> Policy:
        policy = POLICIES[self.policy]
        return with_pseudo_labels(policy, FILTERS[self.pseudo]) if self.pseudo else policy

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Setup":
        parts: dict[str, Any] = {
            "roles": Roles(**stored["roles"]),
            "columns": ContentColumns(**stored["columns"]),
        }
        return cls(**stored | parts)
