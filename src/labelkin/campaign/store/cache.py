"""The jury's last fit, cached in the project so that the next command need not repeat it.

The cache is no part of the format. Its name is a digest of all that it was fitted on, so it
is never read for other answers or items, or by another release.
"""

import hashlib
import io
import json
from contextlib import suppress
from dataclasses import asdict, fields
from importlib.metadata import version
from typing import Any

import numpy as np

from labelkin.campaign.campaign import Campaign
from labelkin.campaign.store import DamagedError, Store
from labelkin.detect.detection import Detection, Support, Usefulness
from labelkin.tasks.task import Judgement
from labelkin.witnesses.witness import Source

_PATTERN = "fit-*.npz"


def read(store: Store, known: dict[str, bytes]) -> dict[str, bytes]:
    """The cached fit by its name, or nothing. A damaged one is simply made again.

    If it is the one that is already `known`, it is not read a second time.
    """
    for event, name in store.rows("SELECT event, name FROM files WHERE name GLOB ?", _PATTERN):
        if name in known:
            return known
        with suppress(DamagedError):
            return store.files(event, _PATTERN)
    return {}


def write(store: Store, event: int, item_events: list[int], campaign: Campaign) -> None:
    """Replace the cached fit with the campaign's, if it has made one that is all arrays."""
    name, fit = _name(item_events, campaign), campaign.fit_so_far
    if (
        name
        and fit
        and fit.details is None
        and not store.rows("SELECT 1 FROM files WHERE name = ?", name)
    ):
        store.rows("DELETE FROM files WHERE name GLOB ?", _PATTERN)
        store.put_file(event, name, _packed(fit.detection))


def look_up(
    cached: dict[str, bytes], item_events: list[int], campaign: Campaign
) -> Judgement | None:
    """The cached fit, if it was made for exactly these items and answers."""
    name = _name(item_events, campaign) if cached else ""
    return Judgement(_unpacked(cached[name]), campaign.evidence.classes) if name in cached else None


def _name(item_events: list[int], campaign: Campaign) -> str:
    """Blank with a user's classifier, which may be another one next time."""
    if campaign.settings.classifier is not None:
        return ""
    answers, layout = campaign.answers, [field.name for field in fields(Detection)]
    about = version("labelkin"), layout, item_events, len(campaign.evidence)
    digest = hashlib.sha256(repr([about, campaign.evidence.classes, campaign.annotators]).encode())
    said = [answers.item, answers.label, answers.annotator, answers.trusted, answers.random]
    digest.update(np.array(said, np.int64).tobytes())
    digest.update(campaign.by_majority.labels.given.astype(np.int64).tobytes())
    return _PATTERN.replace("*", digest.hexdigest())


def _packed(fit: Detection) -> memoryview:
    """The fit as an npz file: its arrays as they are, and all else as JSON."""
    arrays: dict[str, Any] = {
        name: value for name, value in vars(fit).items() if isinstance(value, np.ndarray)
    }
    rest = {name: value for name, value in vars(fit).items() if name not in arrays} | {
        "opinions": [(asdict(one.source), one.measure) for one in fit.opinions],
        "usefulness": [(asdict(one.source), one.alone, one.added) for one in fit.usefulness],
    }
    buffer, supports = io.BytesIO(), (one.values for one in fit.opinions)
    np.savez(buffer, *supports, rest=json.dumps(rest, default=np.generic.item), **arrays)
    return buffer.getbuffer()


def _unpacked(content: bytes) -> Detection:
    arrays = dict(np.load(io.BytesIO(content)))
    rest = json.loads(arrays.pop("rest").item())
    rest["opinions"] = [
        Support(Source(**source), arrays.pop(f"arr_{place}"), measure)
        for place, (source, measure) in enumerate(rest["opinions"])
    ]
    rest["usefulness"] = [Usefulness(Source(**one), *shares) for one, *shares in rest["usefulness"]]
    plain: dict[str, Any] = {
        name: tuple(one) if isinstance(one, list) else one for name, one in rest.items()
    }
    return Detection(**arrays, **plain)
