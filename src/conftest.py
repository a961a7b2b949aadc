"""In `labelkin.auditing`, the example of a method goes on from the example of its class."""

import doctest
import inspect
from functools import cache
from typing import Any

import pytest


@cache
def _names_from(docstring: str) -> dict[str, Any]:
    names: dict[str, Any] = {}
    for example in doctest.DocTestParser().get_examples(docstring):
        exec(example.source, names)
    return names


@pytest.fixture(autouse=True)
def _after_the_example_of_the_class(request: pytest.FixtureRequest) -> None:
    test = getattr(request.node, "dtest", None)
    if test is not None and test.name.startswith("labelkin.auditing."):
        owner = test.globs.get(test.name.split(".")[-2])
        if inspect.isclass(owner):
            test.globs.update(_names_from(inspect.getdoc(owner) or ""))
