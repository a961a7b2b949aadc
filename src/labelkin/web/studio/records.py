"""The parts of Label Studio's records that we read. The rest, with its passwords, is dropped."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict


def _user(who: Any) -> Any:
    return who.get("id") if isinstance(who, dict) else who


User = Annotated[int | None, BeforeValidator(_user)]
Result = Annotated[list[dict[str, Any]], BeforeValidator(lambda parts: parts or [])]


class Record(BaseModel):
    """Read from a request, or from one of the SDK's objects."""

    # Before 2.10, pydantic keeps names such as model_version for itself.
    model_config = ConfigDict(
        from_attributes=True, hide_input_in_errors=True, protected_namespaces=()
    )

    id: int


class Annotation(Record):
    task: int
    result: Result = []
    was_cancelled: bool = False
    completed_by: User = None
    updated_by: User = None
    updated_at: datetime


class Prediction(Record):
    result: Result = []
    score: float | None = None
    model_version: str | None = None


class Task(Record):
    data: dict[str, Any]


class ListedTask(Task):
    annotations: list[Annotation]
    predictions: list[Prediction]


class StudioProject(Record):
    label_config: str
    created_at: datetime
    sampling: str | None = None
    model_version: str | None = None

    @property
    def uid(self) -> str:
        """As the protocol names a project. Unlike the id, it differs from server to server."""
        return f"{self.id}.{int(self.created_at.timestamp())}"
