"""Our calls to Label Studio, and the parts of its records that we read.

Every call goes to the address that the user gave, and to no other. The rest of each record, which
can hold passwords, is dropped as it is read.
"""

import re
import ssl
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from typing import Annotated, Any

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError
from pydantic import BaseModel, BeforeValidator, ConfigDict

from labelkin.errors import InputError, log
from labelkin.wording import quote, shorten

TITLE = "labelkin"  # of the backend, which Label Studio makes the project's model version
UNCERTAINTY = "Uncertainty sampling"
PAGE_SIZE = 500
TIMEOUT_SECONDS = 120
WAITS_SECONDS = (1, 2, 4, 8, 16, 32)  # after each reply of 429 that does not say how long to wait
USER = "labelkin"  # the name under which Label Studio signs in to the backend
_PAGE = re.compile(r"(https?://[^/@?#\s]+(?:/[^?#\s]*?)?)/projects/(\d+)(?:[/?#].*)?")


def _user(who: Any) -> Any:
    return who.get("id") if isinstance(who, dict) else who


User = Annotated[int | None, BeforeValidator(_user)]
Result = Annotated[list[dict[str, Any]], BeforeValidator(lambda parts: parts or [])]


class Record(BaseModel):
    """A record of Label Studio's, read from a request or from one of the SDK's objects."""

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
    parent_prediction: int | None = None  # the prediction that it was started from
    lead_time: float | None = None  # the seconds that someone spent on it
    updated_at: datetime


class Prediction(Record):
    result: Result = []
    score: float | None = None
    model_version: str | None = None


class Task(Record):
    data: dict[str, Any]

    def field(self, name: str) -> Any:
        """A field of the data, or None. As in a configuration, `doc.text` is `text` in `doc`."""
        if name in self.data:
            return self.data[name]
        found: Any = self.data
        for key in name.split("."):
            found = found.get(key) if isinstance(found, dict) else None
        return found

    def has(self, name: str) -> bool:
        return name in self.data or self.field(name) is not None


class ListedTask(Task):
    annotations: list[Annotation]
    predictions: list[Prediction]


class StudioProject(Record):
    label_config: str
    created_at: datetime
    sampling: str | None = None
    model_version: str | None = None
    members_count: int | None = None  # only the paid editions give a project members

    @property
    def uid(self) -> str:
        """The project's name in the backend protocol. Unlike the id, it differs between servers."""
        return f"{self.id}.{int(self.created_at.timestamp())}"


def authorization(secret: str) -> str:
    """The header with which Label Studio proves that it has the backend's `secret`."""
    return "Basic " + b64encode(f"{USER}:{secret}".encode()).decode()


class _PatientClient(httpx.Client):
    """Waits out a 429, "too many requests", and sends the call again.

    The SDK's own retries stay off. They also repeat a call after a server's error, when it may have
    been carried out already, and so could store a prediction twice.
    """

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        for wait in WAITS_SECONDS:
            response = super().send(request, **options)
            if response.status_code != httpx.codes.TOO_MANY_REQUESTS:
                return response
            asked = response.headers.get("retry-after", "")
            time.sleep(min(int(asked), TIMEOUT_SECONDS) if asked.isdecimal() else wait)
        return super().send(request, **options)


class Refused(InputError):
    """Label Studio answered, with an error."""

    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.status = status


class Studio:
    """One project of one server. `page` is the address of any page of that project."""

    def __init__(self, page: str, token: str, transport: httpx.BaseTransport | None = None) -> None:
        if (found := _PAGE.fullmatch(page.strip())) is None:
            raise InputError(
                "--url takes the address of a project in Label Studio, without a password, such "
                "as http://localhost:8080/projects/1"
            )
        if not re.fullmatch(r"[\w.~+/=-]+", token, re.ASCII):
            raise InputError(
                "The token holds a space or another character that no token has. Give it alone, "
                "without quotes or a word such as Bearer."
            )
        self.address, self.id = found[1], int(found[2])
        # A redirect, or a proxy from the environment, would take the token somewhere else.
        self._http = _PatientClient(
            transport=transport,
            follow_redirects=False,
            trust_env=False,
            verify=ssl.create_default_context(),
            timeout=TIMEOUT_SECONDS,
        )
        with self._trying("use the token"):
            self._sdk: Any = LabelStudio(  # type: ignore[no-untyped-call]
                base_url=self.address, api_key=token, httpx_client=self._http, max_retries=0
            )

    def close(self) -> None:
        self._http.close()

    def project(self) -> StudioProject:
        with self._trying(f"read project {self.id}"):
            return StudioProject.model_validate(self._sdk.projects.get(self.id))

    def users(self) -> dict[int, str]:
        with self._trying("list the users"):
            return {user.id: user.email for user in self._sdk.users.list()}

    def tasks(self) -> list[ListedTask]:
        """All the tasks. The SDK's own loop over pages would take any 404 for the end."""
        tasks: list[ListedTask] = []
        # Whole tasks are slow to list. The filter also applies to the fields of annotations.
        fields = dict.fromkeys([*ListedTask.model_fields, *Annotation.model_fields])
        wanted = {"project": self.id, "include": ",".join(fields), "resolve_uri": False}
        with self._trying("list the tasks"):
            for number in count(1):
                page = self._sdk.tasks.list(page=number, page_size=PAGE_SIZE, **wanted)
                tasks += map(ListedTask.model_validate, page.items)
                log.info("Reading tasks: %d of %d", len(tasks), page.response.total)
                if not page.items or len(tasks) >= page.response.total:
                    break
        return tasks

    def set_fields(self, task: int, fields: dict[str, Any]) -> None:
        """Add to a task's data. An update replaces all of it, so it is read first, unresolved."""
        as_given: Any = {"additional_query_parameters": {"resolve_uri": "false"}}
        with self._unless_gone(), self._trying(f"mark task {task}"):
            data = Task.model_validate(self._sdk.tasks.get(task, request_options=as_given)).data
            self._sdk.tasks.update(task, data=data | fields)

    def predictions(self, task: int) -> list[Prediction]:
        with self._unless_gone(), self._trying(f"rank task {task}"):
            return list(map(Prediction.model_validate, self._sdk.predictions.list(task=task)))
        return []

    def add_predictions(self, predictions: list[dict[str, Any]]) -> None:
        with self._trying("rank the tasks"):
            self._sdk.projects.import_predictions(self.id, request=predictions)

    def set_score(self, prediction: int, score: float) -> None:
        with self._unless_gone(), self._trying("rank a task"):
            self._sdk.predictions.update(prediction, score=score)

    def delete_prediction(self, prediction: int) -> None:
        with self._unless_gone(), self._trying("rank a task"):
            self._sdk.predictions.delete(prediction)

    def add_tab(self, tab: dict[str, Any]) -> None:
        """Add a tab to the Data Manager, unless it has one of that title."""
        with self._trying("add a tab"):
            titles = [
                (view.data or {}).get("title") for view in self._sdk.views.list(project=self.id)
            ]
            if not titles:  # the tab of all tasks is only shown by itself while there is no other
                self._sdk.views.create(project=self.id, data={"title": "Default", "type": "list"})
            if tab["title"] not in titles:
                self._sdk.views.create(project=self.id, data=tab)

    def order_by_score(self) -> None:
        with self._trying("set the order of tasks"):
            self._sdk.projects.update(self.id, sampling=UNCERTAINTY)

    def register(self, address: str, secret: str) -> None:
        """Make this server the project's backend, and give it and its webhook the secret."""
        try:
            with self._trying(f"add the backend at {address}"):
                self._register(address, secret)
        except Refused as refusal:
            if refusal.status not in (400, 403):
                raise
            raise InputError(
                f"{refusal} Label Studio reaches a local backend only if it was started with both "
                "ML_BLOCK_LOCAL_IP=false and SSRF_PROTECTION_ENABLED=false. If it runs in a "
                "container or on another machine, give --host and --address."
            ) from None

    def _register(self, address: str, secret: str) -> None:
        ml, webhooks = self._sdk.ml, self._sdk.webhooks
        backend = {"project": self.id, "url": address, "title": TITLE, "auth_method": "BASIC_AUTH"}
        backend |= {"basic_auth_user": USER, "basic_auth_pass": secret}
        backends = ml.list(project=self.id)
        earlier = next((one for one in backends if one.title == TITLE), None)
        if earlier is None:
            ml.create(**backend)
        else:
            ml.update(earlier.id, **backend)
        if others := [one.title for one in backends if one is not earlier]:
            log.warning(
                f"The project also has the model {quote(others[0])}. Label Studio asks only one "
                "model for predictions: to get labelkin's, delete the other under Settings, Model."
            )
        urls = [f"{one.rstrip('/')}/webhook" for one in (address, getattr(earlier, "url", address))]
        hook: dict[str, Any] = {"url": urls[0], "headers": {"Authorization": authorization(secret)}}
        hook |= dict.fromkeys(["is_active", "send_payload", "send_for_all_actions"], True)
        if ours := [one for one in webhooks.list(project=self.id) if one.url in urls]:
            webhooks.update(ours[0].id, **hook)
        else:
            webhooks.create(project=self.id, **hook)

    @contextmanager
    def _trying(self, action: str) -> Iterator[None]:
        """Turn a failure into a message of ours. The SDK's hold headers, and so the token."""
        try:
            yield
        except ApiError as error:
            message = f"Label Studio did not let labelkin {action}: {_why(error)}"
            raise Refused(message, error.status_code) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise InputError(
                f"Cannot reach Label Studio at {self.address} ({type(error).__name__}). Check "
                "that it is running, and check --url."
            ) from None
        except ValueError:
            raise InputError(
                f"Cannot {action}: {self.address} does not answer as Label Studio does. Check "
                "--url, which must not lead to a redirect."
            ) from None

    @contextmanager
    def _unless_gone(self) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            if refusal.status != 404:
                raise


def _why(error: ApiError) -> str:
    if error.status_code == 401:
        if "legacy token" in str(error.body):
            return (
                "this is a legacy token, and your organization has turned those off. Create a "
                "Personal Access Token under Account & Settings."
            )
        return (
            "the token is wrong, revoked, expired or from another server. Create a Personal Access "
            "Token under Account & Settings, and copy all of it."
        )
    said = f"status {error.status_code}"
    with suppress(AttributeError):  # a page, and not one of the API's errors
        found = error.body.get("validation_errors") or {"": [error.body.get("detail") or said]}
        said = " ".join(str(line) for lines in found.values() for line in lines)
    return shorten(said, 200).rstrip(".") + "."
