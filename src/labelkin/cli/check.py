"""`labelkin check`."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import typer

from labelkin.cli import terminal
from labelkin.cli.audit import in_parts, show_parts
from labelkin.cli.options import AsJson, DataOptions, Seed, takes_data
from labelkin.cli.outputs import (
    EXITS,
    ApplySuggestions,
    Cleaned,
    FailAbove,
    Outputs,
    Report,
    Sheet,
    Show,
    SpotChecks,
    Target,
)
from labelkin.errors import InputError

if TYPE_CHECKING:
    from labelkin.tasks.dataset import Dataset

# Files that go by id, so that one may cover the old items and the new.
SHARED = ("probs", "links", "attributes", "coco_names", "annotations")


@dataclass(frozen=True)
class Delivered(DataOptions):
    """One delivery, with its `features`, and the old items that it is checked against."""

    new: Path
    features: Path | None
    command: ClassVar[str] = "check"

    def words(self) -> list[object]:
        own: list[object] = [] if self.features is None else ["--new-features", self.features]
        return [self.new, "--against", *super().words(), *own]


@partial(takes_data, option="--against", about="The old items, which the data options describe.")
def check(
    new: Annotated[
        list[Path],
        typer.Argument(metavar="NEW...", help="Deliveries: tables with the same columns as ITEMS."),
    ],
    data: DataOptions,
    new_features: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A delivery's --features. Repeat for each, in order."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write each delivery's findings, under its own name."),
    ] = None,
    report: Report = None,
    sheet: Sheet = None,
    target: Target = None,
    spot_checks: SpotChecks = None,
    cleaned: Cleaned = None,
    apply_suggestions: ApplySuggestions = False,
    issues: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the copies of old items.")
    ] = None,
    show: Show = None,
    fail_above: FailAbove = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Judge new deliveries of labels by the items that you have already.

    Files of links, attributes, votes and probabilities may cover both the old items and the new.
    --reviewed holds verdicts on the delivery.
    """
    from labelkin import auditing
    from labelkin.auditing import check_options
    from labelkin.io.outputs import prepare_folder

    check_options("jury", None, None, None, target, fail_above)
    single = {"--sheet": sheet, "--report": report, "--cleaned": cleaned, "--issues": issues}
    for option, value in (single | {"--reviewed": data.given.get("reviewed")}).items():
        if value and len(new) > 1:
            raise InputError(f"{option} is for one delivery. Check each in a command of its own.")
    if new_features and len(new_features) != len(new):
        raise InputError("Give --new-features once for each delivery, in the same order.")
    features: list[Path | None] = [*new_features] if new_features else [None] * len(new)
    each = [Delivered(data.items, data.given, *pair) for pair in zip(new, features, strict=True)]
    options = {"--target": target, "--fail-above": fail_above, "--seed": seed or None, "--out": out}
    common = Outputs(None, report, sheet, cleaned, issues, show, spot_checks, apply_suggestions)

    inputs, names = [path for one in each for path in one.paths()], _names(new)
    assert data.items is not None
    others = common.options() | {"--target": target, "--fail-above": fail_above}
    if in_parts([data.items, *new], data, others, insist=False):
        folders = [out and out.expanduser() / name for name in names]
        _check_parts(data, each, folders, seed, as_json)
        return

    suffixes = [
        ".parquet" if path.suffix == ".parquet" or path.is_dir() else ".csv" for path in new
    ]
    files = [name + suffix for name, suffix in zip(names, suffixes, strict=True)]
    if out is not None:
        prepare_folder(out.expanduser(), files, inputs)
    outputs = [replace(common, out=out and out / file) for file in files]
    outputs[0].check(inputs)

    old, datasets = _read(data, each)
    for own, dataset in zip(outputs, datasets, strict=True):
        own.check_fit(dataset, inputs)
    reference = auditing.audit(old, seed=seed)
    summaries: list[dict[str, Any]] = []
    for one, own, dataset in zip(each, outputs, datasets, strict=True):
        # The title comes first, since the check prints notes that do not name their delivery.
        if not as_json:
            _show_title(one.new, data)
        result = reference.check(dataset, target=target).aimed(
            apply_suggestions=apply_suggestions, fail_above=fail_above
        )
        summary = own.write(result, dataset, one, options, quiet=as_json)
        summaries.append({"delivery": str(one.new)} | summary)
    if as_json:
        against = {"items": len(old), "error_rate": reference.error_rate}
        terminal.show_json({"against": against, "deliveries": summaries})
    if fail_above is not None:
        codes = [EXITS[summary["gate"]["outcome"]] for summary in summaries]
        raise typer.Exit(EXITS["over"] if EXITS["over"] in codes else max(codes))


def _check_parts(
    data: DataOptions, each: list[Delivered], folders: list[Path | None], seed: int, as_json: bool
) -> None:
    from labelkin.auditing.parts import Request, run

    assert data.items is not None
    new = [Request(one.new, one.features, out) for one, out in zip(each, folders, strict=True)]
    summaries = run([Request(data.items, data.given.get("features")), *new], data.given, seed)
    if as_json:
        pairs = zip(new, summaries, strict=True)
        terminal.show_json(
            {"deliveries": [{"delivery": str(one.items)} | own for one, own in pairs]}
        )
        return
    for one, summary in zip(new, summaries, strict=True):
        _show_title(one.items, data)
        show_parts(summary, one.out)


def _show_title(new: Path, data: DataOptions) -> None:
    terminal.say()
    terminal.say(f"{new}, against {data.items}", "bold underline")


def _names(paths: list[Path]) -> list[str]:
    """Each delivery's name. Where two share one, their folders' names come first."""
    names = [Path(path.resolve().name.removesuffix(".gz")).stem for path in paths]
    names = [
        f"{path.resolve().parent.name}-{name}" if names.count(name) > 1 else name
        for path, name in zip(paths, names, strict=True)
    ]
    if twice := [
        str(path) for path, name in zip(paths, names, strict=True) if names.count(name) > 1
    ]:
        raise InputError(f"The deliveries {' and '.join(twice)} have the same name. Rename one.")
    return names


def _read(data: DataOptions, each: list[Delivered]) -> tuple["Dataset", list["Dataset"]]:
    """Read everything before any work, so that a fault in the last delivery is found at once."""
    from labelkin.data.deliveries import check_alike, share_out
    from labelkin.tasks.delivery import read_like

    given = dict(data.given)
    reviewed = given.pop("reviewed", None)
    old = DataOptions(data.items, given).read()
    shared = {name: given[name] for name in SHARED if name in given}
    new = [
        read_like(old, one.new, features=one.features, reviewed=reviewed, **shared) for one in each
    ]
    for dataset in new:
        check_alike(old.sources, dataset.sources)
    own = share_out(old.sources, [dataset.sources for dataset in new])
    for dataset, sources in zip([old, *new], own, strict=True):
        dataset.sources = sources
    return old, new
