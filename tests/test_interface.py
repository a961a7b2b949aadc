"""The public interface, a fact a line. A line of `interface.txt` is a promise, and stays.

After adding to the interface, record it with: PYTHONPATH=tests python tests/test_interface.py
"""

import inspect
import io
import json
import tempfile
from contextlib import chdir, redirect_stdout, suppress
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import typer.main
from made_up import world

import labelkin
from labelkin.cli import app, main
from labelkin.detect import DETECTORS
from labelkin.loop.policies import POLICIES
from labelkin.loop.pseudo import FILTERS
from labelkin.loop.strategies import STRATEGIES
from labelkin.web.guard import Guard
from labelkin.web.routes import create_app

RECORD = Path(__file__).resolve().with_name("interface.txt")
CHOICES = {
    ("audit", "method"): DETECTORS,
    ("init", "strategy"): STRATEGIES,
    ("ask", "strategy"): STRATEGIES,
    ("init", "policy"): POLICIES,
    ("init", "pseudo"): FILTERS,
}


def parameters(name, function):
    yield name
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        if one.name != "self":
            default = "" if one.default is one.empty else f"={one.default!r}"
            position = "" if one.kind is one.KEYWORD_ONLY else f" at {place}"
            yield f"{name}({one.name}{default}){position}"


def members(name, thing):
    for member in (member for member in dir(thing) if not member.startswith("_")):
        value = getattr(thing, member)
        yield from (
            parameters(f"{name}.{member}", value) if callable(value) else [f"{name}.{member}"]
        )


def python():
    yield from (f"labelkin.{name}" for name in labelkin.__all__)
    yield from parameters("Dataset", labelkin.Dataset)
    yield from parameters("audit", labelkin.audit)
    for name in ("Dataset", "Audit", "Project"):
        yield from members(name, getattr(labelkin, name))
    for module in ("noise", "measures"):
        for name in getattr(labelkin, module).__all__:
            yield from parameters(f"{module}.{name}", getattr(getattr(labelkin, module), name))


def commands(name, command):
    yield name
    for place, one in enumerate(command.params):
        default = f" = {one.default}" if isinstance(one.default, str | int | float | Path) else ""
        spelt = one.opts if one.param_type_name == "option" else [f"argument {place}"]
        kind = " required" * one.required + " repeatable" * one.multiple
        yield from (f"{name} {option}{default}{kind}" for option in spelt)
    for below, subcommand in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {below}", subcommand)


def routes():
    """What each takes. What a release's routes answered is in `release/`."""
    described = create_app(Mock(), Guard(0)).openapi()

    def fields(name, schema):
        if reference := schema.get("items", schema).get("$ref"):
            model = described["components"]["schemas"][reference.rpartition("/")[2]]
            for field, part in model["properties"].items():
                yield f"{name}.{field}" + " required" * (field in model.get("required", []))
                yield from fields(f"{name}.{field}", part)

    for path, methods in described["paths"].items():
        for method, route in methods.items():
            yield (name := f"{method.upper()} {path}")
            yield from (f"{name} {one['in']} {one['name']}" for one in route.get("parameters", []))
            for body in route.get("requestBody", {}).get("content", {}).values():
                yield from fields(f"{name} ", body["schema"])


def keys(name, value):
    """Of a summary, down into its lists of rows."""
    for key, part in value.items():
        yield f"{name}.{key}"
        if isinstance(part, list) and part and isinstance(part[0], dict):
            yield from keys(f"{name}.{key}", part[0])


def printed(line):
    with redirect_stdout(io.StringIO()) as out, suppress(SystemExit):
        main([*line.split(), "--json"])
    return keys(f"{line.split()[0]} --json", json.loads(out.getvalue()))


def results():
    data = world(120)
    data.items["who"] = ["a", "b"] * 60
    data.save()
    options = "items.csv --text text --links links.csv --annotator who"
    yield from printed(f"audit {options} --sheet sheet.csv --cleaned cleaned.csv")
    yield from printed(f"init p.labelkin {options}")
    yield from printed("add p.labelkin --links links.csv")
    yield from printed("ask p.labelkin -n 5")
    yield from printed("answer p.labelkin batch.csv")
    yield from printed("status p.labelkin")

    audit = labelkin.audit(data.dataset(annotator="who"))
    project = labelkin.Project.open("p.labelkin")
    receipt = project.answer(project.waiting().assign(label=data.items["label"][0]))
    yield from members("receipt", receipt)
    yield from (f"classifier.{name}" for name in vars(project.classifier()) if name[0] != "_")
    yield from members("classifier", type(project.classifier()))
    tables = {
        name: getattr(audit, name) for name in ("findings", "classes", "annotators", "evidence")
    }
    tables |= {name: pd.read_csv(f"{name}.csv") for name in ("sheet", "cleaned", "batch")}
    tables |= {"export": project.export(), "history": project.history(), "receipt": receipt.answers}
    for name, table in tables.items():
        yield from (f"{name} column {column}" for column in table if column not in ("text", "who"))


def interface():
    choices = (f"--{option} {name}" for (_, option), names in CHOICES.items() for name in names)
    options = commands("labelkin", typer.main.get_command(app))
    return {*python(), *options, *choices, *routes(), *results()}


def test_the_interface_is_as_recorded():
    recorded, found = set(RECORD.read_text().splitlines()), interface()
    assert not recorded - found, "These were promised, and programs may depend on them."
    assert not found - recorded, "These are new. If they are meant to last, record them."


def test_the_help_names_every_choice():
    known = typer.main.get_command(app).commands
    for (command, option), names in CHOICES.items():
        (text,) = (one.help for one in known[command].params if one.name == option)
        assert all(name in text for name in names)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        lines = interface() | set(RECORD.read_text().splitlines())
    RECORD.write_text("".join(f"{line}\n" for line in sorted(lines)))
