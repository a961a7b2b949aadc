"""`labelkin extract`: from pixels to the files that an audit reads."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from labelkin.cli.convert import Out, write_data
from labelkin.cli.terminal import say
from labelkin.errors import InputError, Notes
from labelkin.wording import check_choice, count

OFF = "none"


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
                metavar="NAME", help=f"The image model: a Hugging Face name, a folder, or {OFF}."
            ),
        ] = "facebook/dinov2-small",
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
        from labelkin.data.pretrained import require
        from labelkin.data.writing import prepare_folder, write_table
        from labelkin.media import extraction, images, jobs, videos
        from labelkin.media.models import Models

        check_choice("device", device, ["auto", "cpu", "cuda"])
        if model == detector == OFF:
            raise InputError("With both --model and --detector off, there is nothing to extract.")
        require("media")
        notes, is_video = Notes(), kind == "video"
        if source.is_dir():
            listing = jobs.from_folders(source, kind, (videos if is_video else images).SUFFIXES)
        else:
            listing = jobs.from_table(source, kind, path, is_video, seconds, notes)
        prepare_folder(
            out, ["items.csv", "attributes.csv", "features.npy", "skipped.csv"], [source]
        )

        models = Models(
            None if model == OFF else model, None if detector == OFF else detector, device
        )
        work = (videos.extract, 1) if is_video else (images.extract, images.BATCH)
        results = extraction.Extraction(*work, models, scheduler).run(listing.jobs, out)
        tables, features = extraction.tables(listing, results, models, out, notes)
        (out / "skipped.csv").unlink(missing_ok=True)
        if len(skipped := extraction.skipped(listing, results)):
            write_table(skipped, out / "skipped.csv")
            say(f"Skipped {count(len(skipped), kind)}; {out / 'skipped.csv'} says why.")
        options = ["--image", listing.column]
        if is_video:
            if models.features:
                say(f"The features are pooled frame features from {model}, not a video model's.")
            roles = (
                ("sequence", "start", "end")
                if {"sequence", "start"} <= set(tables["items"])
                else ()
            )
            options = ["--image", "image", "--ignore", listing.column]
            options += [
                word for role in roles if role in tables["items"] for word in (f"--{role}", role)
            ]
        write_data(out, tables, features, *options)

    return extract


app = typer.Typer(no_args_is_help=True, help="Get features and objects from images or video.")
app.command("images", help="Features and objects of photographs.")(_command("image"))
app.command("videos", help="The same for clips, or for segments from start to end.")(
    _command("video")
)
