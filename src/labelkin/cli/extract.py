"""`labelkin extract`: from pixels to the files that an audit reads."""

from collections.abc import Callable, Container
from pathlib import Path
from typing import Annotated

import typer

from labelkin.cli.convert import Out, write_data
from labelkin.cli.terminal import say
from labelkin.wording import count

OFF = "none"
MODELS = {"image": "facebook/dinov2-small", "video": "microsoft/xclip-base-patch32"}


def _command(kind: str) -> Callable[..., None]:
    def extract(
        source: Annotated[
            Path, typer.Argument(metavar="SOURCE", help="Class folders, or a table of paths.")
        ],
        out: Out,
        path: Annotated[
            str | None,
            typer.Option(metavar="COL", help=f"The table's paths. Default: '{kind}' or 'path'."),
        ] = None,
        model: Annotated[
            str,
            typer.Option(
                metavar="NAME", help=f"The {kind} model: a Hugging Face name, a folder, or {OFF}."
            ),
        ] = MODELS[kind],
        detector: Annotated[
            str, typer.Option(metavar="NAME", help="The object detector, likewise.")
        ] = "facebook/detr-resnet-50",
        seconds: Annotated[
            bool,
            typer.Option(
                "--seconds", hidden=kind == "image", help="start and end are seconds, not frames."
            ),
        ] = False,
        device: Annotated[str, typer.Option(metavar="NAME", help="auto, cpu or cuda.")] = "auto",
        scheduler: Annotated[
            str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
        ] = None,
    ) -> None:
        from labelkin.models.media import output
        from labelkin.models.media.extraction import extract_all
        from labelkin.models.media.models import Models

        models = Models(_unless_off(model), _unless_off(detector), device)
        listing, results = extract_all(kind, source, out, models, path, seconds, scheduler)
        tables, features = output.tables(listing, results, models, out)
        if skipped := output.write_skipped(listing, results, out):
            say(f"Skipped {count(skipped, kind)}; {out / output.SKIPPED} says why.")
        if models.clip_frames():
            say(f"The features are from the video model {model}.")
        elif kind == "video" and models.features:
            say(f"The features are pooled frame features from {model}, not a video model's.")
        options = ["--image", listing.column]
        if kind == "video":
            options = ["--image", "image", "--ignore", listing.column, *_in_time(tables["items"])]
        write_data(out, tables, features, *options)

    return extract


def _unless_off(name: str) -> str | None:
    return None if name == OFF else name


def _in_time(columns: Container[str]) -> list[str]:
    """The options that link segments in their order, if the table has the columns for it."""
    if "sequence" not in columns or "start" not in columns:
        return []
    roles = (role for role in ("sequence", "start", "end") if role in columns)
    return [word for role in roles for word in (f"--{role}", role)]


app = typer.Typer(no_args_is_help=True, help="Get features and objects from images or video.")
app.command("images", help="Features and objects of photographs.")(_command("image"))
app.command("videos", help="The same for clips, or for segments from start to end.")(
    _command("video")
)
