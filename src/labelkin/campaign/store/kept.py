"""The jury's last fit, kept in the project so that the next command need not repeat it.

It is a cache, and no part of the format. Its name is a digest of all that it was fitted on, so it
is never read for other answers or items, or by another release.
"""

import hashlib
import io
import json
from dataclasses import asdict, fields
from typing import Any

import numpy as np

import labelkin
from labelkin.campaign.campaign import Campaign
from labelkin.campaign.store.store import Store
from labelkin.detect.detection import Detection, Support, Usefulness
from labelkin.witnesses.witness import Source

_PATTERN = "fit-*.npz"


def read(store: Store) -> dict[str, bytes]:
    events = store.rows("SELECT DISTINCT event FROM files WHERE name GLOB ?", _PATTERN)
    return store.files(events[0][0], _PATTERN) if events else {}


def write(store: Store, event: int, item_events: list[int], campaign: Campaign) -> None:
    """Replace the kept fit with the campaign's, if the jury has sat."""
    name, verdict = _name(item_events, campaign), campaign.fitted
    if name and verdict and not store.rows("SELECT 1 FROM files WHERE name = ?", name):
        store.rows("DELETE FROM files WHERE name GLOB ?", _PATTERN)
        store.put_file(event, name, _packed(verdict))


def recall(kept: dict[str, bytes], item_events: list[int], campaign: Campaign) -> Detection | None:
    name = _name(item_events, campaign) if kept else ""
    return _unpacked(kept[name]) if name in kept else None


def _name(item_events: list[int], campaign: Campaign) -> str:
    """Empty where the fit rests on a user's classifier, or is more than one `Detection`."""
    if campaign.settings.classifier is not None or campaign.label_sets is not None:
        return ""
    answers, layout = campaign.answers, [field.name for field in fields(Detection)]
    about = labelkin.__version__, layout, item_events, len(campaign.evidence)
    digest = hashlib.sha256(repr([about, campaign.evidence.classes, campaign.annotators]).encode())
    said = [answers.item, answers.label, answers.annotator, answers.trusted, answers.random]
    digest.update(np.array(said, np.int64).tobytes())
    return _PATTERN.replace("*", digest.hexdigest())


def _packed(verdict: Detection) -> memoryview:
    arrays: dict[str, Any] = {
        name: value for name, value in vars(verdict).items() if isinstance(value, np.ndarray)
    }
    rest = {
        "opinions": [(asdict(one.source), one.measure) for one in verdict.opinions],
        "usefulness": [(asdict(one.source), one.alone, one.added) for one in verdict.usefulness],
        "weak": verdict.weak,
        "notes": verdict.notes,
    }
    buffer, supports = io.BytesIO(), (one.values for one in verdict.opinions)
    np.savez(buffer, *supports, rest=json.dumps(rest, default=float), **arrays)
    return buffer.getbuffer()


def _unpacked(content: bytes) -> Detection:
    arrays = dict(np.load(io.BytesIO(content)))
    rest = json.loads(arrays.pop("rest").item())
    opinions = tuple(
        Support(Source(**source), arrays.pop(f"arr_{place}"), measure)
        for place, (source, measure) in enumerate(rest["opinions"])
    )
    useful = tuple(Usefulness(Source(**source), *shares) for source, *shares in rest["usefulness"])
    return Detection(
        **arrays,
        opinions=opinions,
        usefulness=useful,
        weak=rest["weak"],
        notes=tuple(rest["notes"]),
    )
