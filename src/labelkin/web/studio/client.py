"""Our calls to Label Studio. All go to the address that the user gave, and to no other."""

import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError

from labelkin.errors import InputError, log
from labelkin.web.studio.guard import USER, Guard
from labelkin.web.studio.records import Annotation, ListedTask, Prediction, StudioProject, Task
from labelkin.wording import quote, shorten

TITLE = "labelkin"  # of the backend, which Label Studio makes the project's model version
UNCERTAINTY = "Uncertainty sampling"
PAGE_SIZE = 500
TIMEOUT_SECONDS = 120
# All of a task is slow to list. The filter reaches into annotations, so theirs are named too.
_LISTED = dict.fromkeys([*ListedTask.model_fields, *Annotation.model_fields])
_PAGE = re.compile(r"(https?://[^/@?#\s]+(?:/[^?#\s]*?)?)/projects/(\d+)(?:[/?#].*)?")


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
        self.address, self.id = found[1], int(found[2])
        # A redirect, or a proxy from the environment, would take the token somewhere else.
        self._http = httpx.Client(
            transport=transport,
            follow_redirects=False,
            trust_env=False,
            verify=ssl.create_default_context(),
            timeout=TIMEOUT_SECONDS,
        )
        with self._trying("use the token"):
            # A call that is sent again might make its prediction twice. The next round mends all.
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
        """Page by page, since the SDK's own loop takes any 404 for the end of the list."""
        tasks: list[ListedTask] = []
        wanted = {"project": self.id, "include": ",".join(_LISTED), "resolve_uri": False}
        with self._trying("list the tasks"):
            for number in count(1):
                page = self._sdk.tasks.list(page=number, page_size=PAGE_SIZE, **wanted)
                tasks += map(ListedTask.model_validate, page.items)
                log.info("Reading tasks: %d of %d", len(tasks), page.response.total)
                if not page.items or len(tasks) >= page.response.total:
                    break
        return tasks

    def set_fields(self, task: int, fields: dict[str, Any]) -> None:
        """An update replaces all of a task's data, so that is read first, with links as given."""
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

    def add_tab(self, tab: dict[str, Any]) -> None:
        """To the Data Manager, unless it has one of that title."""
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

    def register(self, address: str, guard: Guard) -> None:
        """Make this server the project's backend, and give it and its webhook the secret."""
        try:
            with self._trying(f"add the backend at {address}"):
                self._register(address, guard)
        except Refused as refusal:
            if refusal.status not in (400, 403):
                raise
            raise InputError(
                f"{refusal} Label Studio reaches a local backend only if it was started with both "
                "ML_BLOCK_LOCAL_IP=false and SSRF_PROTECTION_ENABLED=false. If it runs in a "
                "container or on another machine, give --host and --address."
            ) from None

    def _register(self, address: str, guard: Guard) -> None:
        ml, webhooks = self._sdk.ml, self._sdk.webhooks
        backend = {"project": self.id, "url": address, "title": TITLE, "auth_method": "BASIC_AUTH"}
        backend |= {"basic_auth_user": USER, "basic_auth_pass": guard.secret}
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
        hook: dict[str, Any] = {"url": urls[0], "headers": {"Authorization": guard.authorization}}
        hook |= dict.fromkeys(["is_active", "send_payload", "send_for_all_actions"], True)
        if ours := [one for one in webhooks.list(project=self.id) if one.url in urls]:
            webhooks.update(ours[0].id, **hook)
        else:
            webhooks.create(project=self.id, **hook)

    @contextmanager
    def _trying(self, action: str) -> Iterator[None]:
        """The SDK's own messages hold headers and whole bodies, so none is passed on."""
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
        return "the token is wrong or has expired. Get one under Account & Settings."
    said = f"status {error.status_code}"
    with suppress(AttributeError):  # a page, and not one of the API's errors
        found = error.body.get("validation_errors") or {"": [error.body.get("detail") or said]}
        said = " ".join(str(line) for lines in found.values() for line in lines)
    return shorten(said, 200).rstrip(".") + "."
