"""Named entities in a project, where an item is a sentence and an answer tags all its words.

A project stores a sentence as its words parted by spaces, and an answer as those words with each
entity in brackets: `to [New York]LOC`. The jury judges the words, as it does in an audit, and
`SentenceTask.judge` gathers its chances into chances of whole answers.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Sparse
from labelkin.data.classes import NO_CLASS_FITS, Classes
from labelkin.data.encode import Encoding
from labelkin.data.encoded import NONE, Encoded, Labels, Votes
from labelkin.data.ids import item_ids, positions
from labelkin.data.roles import Roles
from labelkin.data.sources import Sources
from labelkin.detect.detection import Settings
from labelkin.errors import InputError, Notes
from labelkin.findings.tallies import Phrases, Tally
from labelkin.io import cells, limits
from labelkin.io.formats import offsets
from labelkin.io.formats.corpus import Scheme
from labelkin.io.table import Table
from labelkin.tasks.cases import Cases
from labelkin.tasks.entities import Tagged
from labelkin.tasks.entities.reviews import AS_LABELLED, as_tags, marked, read_verdicts
from labelkin.tasks.entities.taggings import Taggings, judge_sentences, tags_of
from labelkin.tasks.results import Results
from labelkin.tasks.task import Judgement, Options, Task
from labelkin.tasks.units import Units
from labelkin.wording import count, some

SENTENCE, DOCUMENT = "sentence", "document"  # the columns of a project's items
_NOT_FOR_TEXTS = "embed", "use", "tags", "sequence", "position", "trusted", "annotator", "opinion"
_TYPE = re.compile(r"(?<!\S)\[\S.*?\]([^\s\[\]]+)(?!\S)")


class SentenceTask(Task):
    """The form that `Entities` takes in a project."""

    name = "entities"
    title = "named entities"
    marks_words = True
    sheet_suffixes = (".xlsx", ".csv")

    def as_items(self, sources: Sources) -> Sources:
        """A row for each sentence of tagged text, or for each text of a plain table."""
        if sources.probs is not None or sources.reviews or sources.votes is not None:
            raise InputError(
                "A project of named entities takes no --probs, votes or --reviewed. Give further "
                "answers and verdicts with: labelkin answer"
            )
        frame = _sentences(sources) if isinstance(sources, Tagged) else _texts(sources)
        table = Table(sources.items.name, frame.astype(cells.TEXT))
        words = table.frame[SENTENCE].str.count(r"\S+").to_numpy(int)
        limit = f"must have from 1 to {limits.SENTENCE_WORDS:,} words."
        table.check((words == 0) | (words > limits.SENTENCE_WORDS), SENTENCE, limit)
        roles = Roles(id=table.find("id"), label="label", text=[SENTENCE], group=[DOCUMENT])
        return Sources(table, roles, item_ids(table, roles.id))

    def text(self, table: Table, column: str) -> pd.Series:
        return read_verdicts(table, column)

    def split(self, table: Table, column: str, known: Collection[str]) -> pd.Series:
        """Nothing, since an answer can only be read beside its sentence. `as_stored` does that."""
        return pd.Series([], dtype=cells.TEXT)

    def choices(self, labels: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(name for label in labels for name in _TYPE.findall(label)))

    def read_labels(
        self, sources: Sources, notes: Notes, known: Classes | None = None
    ) -> tuple[Classes, Labels, Votes | None]:
        written = sources.items.text("label")
        codes, names = pd.factorize(written.mask(written == ""))
        return Classes.named(list(names)), Labels.unreviewed(codes), None

    def as_stored(
        self, answers: Table, sources: Sources, known: list[str], notes: Notes
    ) -> pd.Series:
        """Any form of verdict that an audit takes, as the sentence with its entities marked."""
        sentences = sources.items.frame[SENTENCE].iloc[positions(answers.frame["id"], sources.ids)]
        spelt = {name.casefold(): _type(name) for name in known} | {n: _type(n) for n in known}
        stored = []
        for row, (typed, sentence) in enumerate(zip(answers.text("label"), sentences, strict=True)):
            if typed.lower() in ("", NO_CLASS_FITS):
                stored.append("")
                continue
            words = sentence.split()
            # A type alone would make the whole sentence one entity. It is far more likely to come
            # from a labeller who took the task for one class an item.
            is_bare = len(words) > 1 and typed.casefold() in spelt and typed.upper() != "O"
            tags = [] if is_bare else as_tags(typed, words, known) or []
            types = {tag[2:]: spelt.get(tag[2:]) or spelt.get(tag[2:].casefold()) for tag in tags}
            types.pop("", None)
            if not tags or not all(types.values()):
                answers.refuse(
                    np.arange(len(answers)) == row,
                    "label",
                    f"is no answer about {sentence[:60]!r}. Write O if it has no entity, or else "
                    f"its words with each entity as [words]TYPE. The types are {some(known)}; "
                    "add another with --class NAME.",
                )
            stored.append(_marked(words, [tag[:2] + (types.get(tag[2:]) or "") for tag in tags]))
        return pd.Series(stored, answers.frame.index, cells.TEXT)

    def for_training(self, labels: pd.Series, items: pd.DataFrame) -> dict[str, Any]:
        """Lists of words and of IOB2 tags, under the names that Hugging Face's data sets use."""
        tokens = [sentence.split() for sentence in items[SENTENCE]]
        tags = [
            tags_of(one, words) if one else [] for one, words in zip(labels, tokens, strict=True)
        ]
        return {"tokens": tokens, "ner_tags": tags}

    def can_judge(self, data: Encoded) -> bool:
        standing = np.unique(data.labels.standing[data.labels.standing != NONE])
        return super().can_judge(data) and bool(self.choices(data.classes[at] for at in standing))

    def judge(self, data: Encoded, settings: Settings) -> Judgement:
        if settings.classifier is not None:
            raise InputError("Named entities take no classifier.")
        return judge_sentences(data, settings)

    def results(
        self, found: Judgement, sources: Sources, encoding: Encoding, options: Options
    ) -> Results:
        data = replace(encoding.arrays, classes=found.names)
        encoding = replace(encoding, arrays=data, classes=Classes.named(found.names))
        findings = options.conclude(data, found.detection)
        return SentenceResults(
            sources, encoding, options.settings.seed, found.detection, findings, found.details
        )


def _type(name: str) -> str:
    """A type as it is stored. With a space in it, it could not be told from the next word."""
    return re.sub(r"[\s\[\]]+", "_", name)


def _marked(words: list[str], tags: list[str]) -> str:
    """Words with tags in any scheme, as a project stores them."""
    scheme = Scheme("IOB2", sorted({tag[2:] for tag in tags} - {""}))
    codes = scheme.read(pd.Series(tags), np.arange(len(tags)) == 0)
    return marked(words, codes.tolist(), scheme.types)


def _sentences(sources: Tagged) -> pd.DataFrame:
    corpus, rows = sources.corpus, []
    words, types = corpus.words.str.split().tolist(), list(map(_type, corpus.scheme.types))
    codes = corpus.scheme.read(corpus.tags, corpus.first).tolist()
    first = np.flatnonzero(corpus.first)
    for start, end in pairwise([*first, len(words)]):
        # A word with spaces in it becomes several, of which only the first can begin an entity.
        own = [
            (part, code + (code % 2) * (place > 0))
            for parts, code in zip(words[start:end], codes[start:end], strict=True)
            for place, part in enumerate(parts)
        ]
        parts = [part for part, _ in own]
        rows.append((" ".join(parts), marked(parts, [code for _, code in own], types)))
    frame = pd.DataFrame(rows, corpus.line[first], [SENTENCE, "label"])
    documents = [f"{Path(corpus.name).name} {number + 1}" for number in corpus.document[first]]
    frame[DOCUMENT] = documents if corpus.document.any() else ""
    if corpus.table is not None and (column := corpus.table.find("id")):
        frame["id"] = corpus.table.text(column).array[corpus.sentence[first]]
    return frame


def _texts(sources: Sources) -> pd.DataFrame:
    """Untagged texts, cut into words by the same rule as texts that come with offsets."""
    table, roles = sources.items, sources.roles
    unused = {name: getattr(roles, name) for name in _NOT_FOR_TEXTS} | {
        "links": sources.links,
        "attributes": sources.attributes,
        "features": sources.features is not None,
    }
    if name := next(filter(unused.get, unused), None):
        raise InputError(f"A project of named entities takes no --{name}.")
    column = next(filter(None, [*roles.text, *map(table.find, offsets.TEXTS)]), "text")
    texts = table.text(table.require(column, "Name the column of texts with --text."))
    columns = {
        SENTENCE: texts.map(lambda text: " ".join(offsets.WORD.findall(text))),
        "label": table.text(roles.label) if roles.label else "",
        DOCUMENT: table.text(roles.group[0]) if roles.group else "",
    }
    return pd.DataFrame(columns | ({"id": sources.ids} if roles.id else {}))


@dataclass(frozen=True)
class SentenceResults(Results):
    """Results in which an item is a sentence, and each distinct answer is a class of `data`."""

    taggings: Taggings

    @cached_property
    def units(self) -> Units:
        return _Units(self)

    @cached_property
    def cases(self) -> Cases:
        return _Cases(self)

    @property
    def choices(self) -> list[str]:
        return self.taggings.words.choices

    def reasons(self, items: Ints) -> Phrases:
        given, findings = self.data.labels.given, self.findings
        reasons = [
            self.taggings.reason(item, given[item], findings.suggested[item])
            if findings.flagged[item]
            else ""
            for item in items
        ]
        return np.array(reasons, object)

    @property
    def mistakes(self) -> dict[str, Any] | None:
        return self.taggings.words.mistakes

    @property
    def remarks(self) -> list[str]:
        return ["A label is a whole sentence's tags, and is wrong if any of them is."]

    @property
    def used(self) -> dict[str, list[str]]:
        sentences = count(int((self.data.labels.given != NONE).sum()), "tagged sentence")
        labels = [sentences, count(len(self.choices), "type")]
        return {"labels": labels, "content": ["the words"]}

    # Hardly two sentences share an answer, so tables by class would say nothing.

    @cached_property
    def classes(self) -> pd.DataFrame:
        return self.taggings.words.classes.head(0)

    @cached_property
    def confusions(self) -> pd.DataFrame:
        return self.taggings.words.confusions

    @cached_property
    def annotators(self) -> pd.DataFrame:
        return super().annotators.assign(mistaken="", taken_for="")


class _Units(Units):
    noun = "sentence"
    free = True

    @property
    def choices(self) -> list[str]:
        return [AS_LABELLED]

    @cached_property
    def members(self) -> tuple[list[str], Sparse]:
        """The types, and for each answer a 1 under those that it has an entity of."""
        types, answers = self.results.choices, self.results.data.classes
        named = [set(_TYPE.findall(answer)) for answer in answers]
        return types, Sparse(np.array([[name in own for name in types] for own in named], float))


class _Cases(Cases):
    """The reason says what speaks against an entity. Whole answers have no table of evidence."""

    def tallies(self, items: Ints) -> list[Tally]:
        return []

    def of(self, items: Ints) -> list[dict[str, Any]]:
        return [
            case | {"evidence": [], "kin": case["kin"] | {"attributes": [], "hidden": 0}}
            for case in super().of(items)
        ]
