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
        from labelkin.data import extraction

        found = extraction.extract(
            kind,
            source,
            out,
            _unless_off(model),
            _unless_off(detector),
            path_column=path,
            seconds=seconds,
            device=device,
            scheduler=scheduler,
        )
        if found.skipped:
            say(f"Skipped {count(found.skipped, kind)}; {out / extraction.SKIPPED} says why.")
        if found.by_video_model:
            say(f"The features are from the video model {model}.")
        elif kind == "video" and found.features is not None:
            say(f"The features are pooled frame features from {model}, not a video model's.")
        options = ["--image", found.path_column]
        if kind == "video":
            in_time = _in_time(found.tables["items"])
            options = ["--image", "image", "--ignore", found.path_column, *in_time]
        write_data(out, found.tables, found.features, *options, sources=[source])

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
