"""A suspect entity in its sentence, beside its other mentions: for the report and the sheet."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from labelkin.data.classes import NO_CLASS_FITS
from labelkin.data.structured.entity_reviews import AS_LABELLED, AS_SUGGESTED
from labelkin.findings import selection
from labelkin.findings.structured.entities import Suspect, subject
from labelkin.findings.structured.sentences import next_round
from labelkin.tasks.entities.spans import regions
from labelkin.views.cases import evidence
from labelkin.views.sheet import FIELD_WIDTH, Sheet
from labelkin.views.structured.entities import EntityResults
from labelkin.wording import shorten

SUFFIXES = (".xlsx", ".csv")
SHOWN_MENTIONS = 5
SENTENCE_REACH, MENTION_REACH = 60, 6  # words on either side
NO_KIN = {"links": [], "linked": [], "attributes": [], "hidden": 0, "votes": []}


def passage(results: EntityResults, start: int, end: int, reach: int) -> list[str]:
    """What comes before, the words themselves, and what comes after. No entity is cut."""
    corpus, given = results.corpus, results.data.labels.given
    first, last = corpus.starts[corpus.sentence[start] :][:2]
    cuts = np.append(np.unique(regions(given[first:last], given[first:last])) + first, last)
    left, start = cuts[np.searchsorted(cuts, [max(start - reach, first), start], "right") - 1]
    end, right = cuts[np.searchsorted(cuts, [end, min(end + reach, last)])]
    before, own, after = (
        results.marked(given, *part) for part in ((left, start), (start, end), (end, right))
    )
    return ["… " * int(left > first) + before, own, after + " …" * int(right < last)]


def other_mentions(results: EntityResults, suspect: Suspect) -> dict[str, Any]:
    start, end = subject(suspect, results.data.labels.given, results.best)
    places, tagged = results.mentions.of(start, end)
    return {
        "name": " ".join(results.words[start:end]),
        "tally": Counter(tagged).most_common(),
        "nearest": [
            {
                "id": results.ids.iat[place],
                "passage": passage(results, place, place + end - start, MENTION_REACH),
            }
            for place in places[:SHOWN_MENTIONS].tolist()
        ],
    }


def case(results: EntityResults, suspect: Suspect) -> dict[str, Any]:
    """As `views.cases` gives one, with the evidence on its most suspect word."""
    detection, word = results.detection, suspect.word
    return results.row(suspect) | {
        "passage": passage(results, suspect.start, suspect.end, SENTENCE_REACH),
        "mentions": other_mentions(results, suspect),
        "word": results.words[word],
        "candidates": results.names(detection.candidates[word]).tolist(),
        "evidence": evidence(detection, word, "tags"),
        "content": [],
        "folded": [],
        "kin": NO_KIN,
    }


def review_sheet(results: EntityResults, suspects: int | None, spot_checks: int) -> Sheet:
    """A row for each suspect entity, and for each of some whole sentences drawn at random."""
    corpus = results.corpus
    top, drawn = next_round(
        corpus, results.data.labels, results.open_suspects, results.seed, suspects, spot_checks
    )
    rows = [_suspect_row(results, one) for one in top]
    rows += [_sentence_row(results, *corpus.starts[one : one + 2]) for one in drawn]
    own = ["id", "label", "suggested", "verdict", "random", "score", "reason"]
    shown = ["sentence", "other mentions"]
    frame = pd.DataFrame(rows, columns=own + shown).iloc[selection.mixed(len(top), len(drawn))]
    frame = frame.reset_index(drop=True).astype({"random": bool, "score": float})
    choices = [AS_LABELLED, AS_SUGGESTED, "O", *corpus.scheme.types]
    return Sheet(frame[own], frame[shown], "verdict", choices, free=True)


def _suspect_row(results: EntityResults, suspect: Suspect) -> dict[str, Any]:
    others = other_mentions(results, suspect)
    tally = ", ".join(f"{number:,} {name}" for name, number in others["tally"])
    lines = [f"{one['id']}  {_pointed(one['passage'])}" for one in others["nearest"]]
    return results.row(suspect) | {
        "verdict": "",
        "random": False,
        "sentence": _pointed(passage(results, suspect.start, suspect.end, SENTENCE_REACH)),
        "other mentions": shorten("\n".join([tally, *lines]), FIELD_WIDTH),
    }


def _sentence_row(results: EntityResults, start: int, end: int) -> dict[str, Any]:
    """One that has been ruled on already comes with its verdict."""
    labels, here = results.data.labels, slice(start, end)
    suggested, verdict = results.marked(results.best, start, end), ""
    if not labels.unverified[here].any():
        verdict = NO_CLASS_FITS if labels.set_aside[here].all() else AS_SUGGESTED
    reasons = dict.fromkeys(filter(None, results.reasons(np.arange(start, end))))
    return {
        "id": results.name(start, end),
        "label": results.marked(labels.given, start, end),
        "suggested": suggested,
        "verdict": verdict,
        "random": True,
        "score": round(float(results.findings.score[here].max()), 3),
        "reason": shorten(
            "\n".join(["a random sentence: check every word", *reasons]), FIELD_WIDTH
        ),
        "sentence": "",
        "other mentions": "",
    }


def _pointed(parts: list[str]) -> str:
    return shorten("{} «{}» {}".format(*parts).strip(), FIELD_WIDTH)
