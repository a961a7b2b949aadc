"""The public labelling campaign. Each method hands its work to the module of that job."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from labelkin.campaign import (
    history,
    ingest,
    predictions,
    questions,
    status,
    store,
)
from labelkin.campaign.answers import Receipt, plan_answers, read_answers
from labelkin.campaign.predictions import Classifier
from labelkin.campaign.state import State
from labelkin.campaign.store.batches import Setup
from labelkin.data.arguments import each
from labelkin.data.roles import names
from labelkin.detect.detection import BETA
from labelkin.errors import InputError, Notes, log
from labelkin.io.outputs import PathLike
from labelkin.io.reading import TableLike
from labelkin.tasks.dataset import Dataset

_Result = TypeVar("_Result")


class Project:
    """A labelling campaign in one file. Get one from `Project.create` or `Project.open`.

    Each method that changes the project is one transaction: when it returns, the change is on
    disk, and if it fails nothing has changed. Several programs may use a project at once.

    Examples:
        >>> import pandas as pd
        >>> import labelkin
        >>> pets = pd.DataFrame({"text": ["it purrs", "it barks", "purrs", "barks"] * 8})
        >>> data = labelkin.Dataset(pets, text="text")
        >>> project = labelkin.Project.create("pets.labelkin", data, classes=["cat", "dog"])
        >>> batch = project.ask(24)
        >>> batch["label"] = ["cat" if "purrs" in text else "dog" for text in batch["text"]]
        >>> len(project.answer(batch, annotator="ann").answers)
        24
        >>> project.status()["labelled"]
        24
        >>> project.export()["predicted"].tolist()[:2]
        ['cat', 'dog']
    """

    def __init__(self, path: PathLike, classifier: Any = None) -> None:
        self.path = Path(path).expanduser().absolute()
        self._classifier = classifier
        self._last: State | None = None

    @classmethod
    def create(
        cls,
        path: PathLike,
        data: Dataset,
        *,
        target: float | None = None,
        strategy: str = "value",
        policy: str = "repair",
        pseudo: str | None = None,
        beta: float = BETA,
        classes: Iterable[str] | None = None,
        classifier: Any = None,
        seed: int = 0,
    ) -> "Project":
        """Start a campaign from items with trusted labels, noisy labels or none.

        Args:
            path: The file to make. It must not exist, and is no more readable than `data`'s files.
            data: The first items. Their labels, votes and reviews become the answers of round 0.
            target: The share of wrong labels that reviews should show not to be exceeded.
            strategy: What to ask: "value", "teach", "random", "entropy", "margin", "batch-rank"
                or "caal".
            policy: What to learn from: "repair", "keep", "probabilistic", "iwmlr" or "cnld".
            pseudo: Also learn from predictions: "all", or those that "cnld" or the "jury" accept.
            beta: CNLD's threshold.
            classes: Classes to know of before any answer names them.
            classifier: Any scikit-learn classifier. It is not stored: pass it to `open` again.
            seed: The same answers and seed give the same questions.

        Examples:
            >>> pets = Dataset(pd.DataFrame({"text": ["it purrs", "it barks"]}), text="text")
            >>> Project.create("pets.labelkin", pets, classes=["cat", "dog"]).path.name
            'pets.labelkin'
        """
        _check_target(target)
        project = cls(path, classifier)
        if project.path.exists():
            raise InputError(f"{path} already exists. Choose another name, or use: labelkin add")
        settings = {"strategy": strategy, "policy": policy, "pseudo": pseudo, "beta": beta}
        ingest.start(
            project.path, data, _declared(classes), target, classifier, seed=seed, **settings
        )
        return project

    @classmethod
    def open(cls, path: PathLike, *, classifier: Any = None) -> "Project":
        """Open a project. Without the `classifier` that it was made with, it uses the default.

        Raises:
            InputError: If the file is missing, damaged, or no project.

        Examples:
            >>> pets = pd.DataFrame({"text": ["it purrs", "it barks"], "label": ["cat", "dog"]})
            >>> project = Project.create("pets.labelkin", Dataset(pets, text="text"))
            >>> Project.open("pets.labelkin").status()["labelled"]
            2
        """
        project = cls(path, classifier)
        with store.transaction(project.path) as opened:
            opened.check()
            own = Setup.load(opened).classifier
        if own and classifier is None:
            log.warning(
                f"The project was made with a {own}, which is not stored, so it uses logistic "
                "regression now. Pass classifier= to Project.open to use yours."
            )
        return project

    @property
    def classes(self) -> list[str]:
        """The classes that an answer may name.

        Examples:
            >>> pets = pd.DataFrame({"text": ["it purrs", "it barks"], "label": ["cat", "dog"]})
            >>> project = Project.create("pets.labelkin", Dataset(pets, text="text"))
            >>> project.classes
            ['cat', 'dog']
        """
        return self.state().choices

    def add(
        self,
        data: Dataset | None = None,
        *,
        links: Any = None,
        attributes: Any = None,
        classes: Iterable[str] | None = None,
    ) -> Receipt:
        """Bring new items, or just `links` and `attributes`. Links may lead to older items.

        The new items are read under the roles that the project started with. `classes` declares
        any classes that they bring and the project does not know.

        Examples:
            >>> pets = pd.DataFrame({"text": ["it purrs", "it barks"], "label": ["cat", "dog"]})
            >>> project = Project.create("pets.labelkin", Dataset(pets, text="text"))
            >>> more = Dataset(pd.DataFrame({"text": ["it sings"], "label": ["bird"]}))
            >>> project.add(more, classes=["bird"]).answers[["id", "label"]].values.tolist()
            [['2', 'bird']]
        """
        if data is None and links is None and attributes is None:
            raise InputError("Give items, links or attributes to add.")
        return self._change(
            ingest.plan_add, data, each(links), each(attributes), _declared(classes)
        )

    def ask(
        self,
        n: int = 100,
        *,
        strategy: str | None = None,
        out: PathLike | None = None,
        review: bool = False,
        annotator: str | None = None,
    ) -> pd.DataFrame:
        """Choose up to `n` items to label or to review, as a new round.

        An item is not chosen while its answer is awaited, or while it is on someone's screen.

        Args:
            n: How many items.
            strategy: The strategy for this round, in place of the project's.
            out: Also write the batch here, as `.csv`, `.xlsx`, or `.json` for Label Studio.
            review: Give a review sheet for an expert, whose verdicts go to `answer` as `trusted`.
                It is shorter than `n` where the next reviews depend on these verdicts.
            annotator: Whom the batch is for. It leaves out the items that they have answered.

        Returns:
            The columns `id`, `round`, an empty `label`, and the items' content. In a review sheet,
            `label` is the one to judge, and the empty column is `verdict`.

        Examples:
            >>> pets = Dataset(pd.DataFrame({"text": ["it purrs", "it barks"]}), text="text")
            >>> project = Project.create("pets.labelkin", pets, classes=["cat", "dog"])
            >>> project.ask(2).columns.tolist()
            ['id', 'round', 'label', 'text']
        """
        if review and strategy:
            raise InputError("Give only one of --review and --strategy.")
        if n < 1:
            raise InputError("Ask for 1 item or more.")
        if review:
            return self._change(questions.plan_review, n, annotator, out)
        return self._change(questions.plan_batch, n, strategy, annotator, out)

    def waiting(
        self, *, out: PathLike | None = None, annotator: str | None = None, review: bool = False
    ) -> pd.DataFrame:
        """The items that were asked and have no answer yet, as a batch like those of `ask`.

        With `annotator`, it holds only those that were asked of them by name. With `review`, it
        holds the rows of review sheets instead, as a review sheet.

        Examples:
            >>> pets = Dataset(pd.DataFrame({"text": ["it purrs", "it barks"]}), text="text")
            >>> project = Project.create("pets.labelkin", pets, classes=["cat", "dog"])
            >>> project.ask(1).equals(project.waiting())
            True
        """
        return questions.waiting(self.state(), annotator, review, out)

    def set_target(self, rate: float) -> None:
        """From now on, deal reviews so as to show that at most this share of labels is wrong.

        Examples:
            >>> pets = pd.DataFrame({"text": ["it purrs", "it barks"], "label": ["cat", "dog"]})
            >>> project = Project.create("pets.labelkin", Dataset(pets, text="text"))
            >>> project.set_target(0.05)
            >>> project.status()["target"]
            0.05
        """
        _check_target(rate)
        with store.transaction(self.path, write=True) as opened:
            if self.state(opened).target != rate:
                opened.add_event("target", {"target": rate})

    def answer(
        self,
        answers: TableLike,
        *,
        annotator: str | None = None,
        trusted: bool = False,
        model: bool = False,
        classes: Iterable[str] | None = None,
    ) -> Receipt:
        """Record and screen answers. Blank ones are skipped, and none is ever counted twice.

        Args:
            answers: A table of `id,label[,round][,annotator]`, or a Label Studio export. The label
                "no class fits" sets an item aside.
            annotator: Who answered, in place of an `annotator` column.
            trusted: The answers are known to be right. They overrule others, and act as reviews.
            model: The annotator is a model. Its answers are shown as model-labelled, and cannot
                be trusted.
            classes: New classes. Any other label that the project does not know is refused,
                unless it is written as "new: NAME".

        Examples:
            >>> pets = Dataset(pd.DataFrame({"text": ["it purrs", "it barks"]}), text="text")
            >>> project = Project.create("pets.labelkin", pets, classes=["cat", "dog"])
            >>> batch = project.ask(1).assign(label="dog")
            >>> len(project.answer(batch).answers), project.answer(batch).repeated
            (1, 1)
        """
        notes = Notes()
        table, blank = read_answers(answers, self.state(), annotator, trusted, notes)
        return self._change(plan_answers, table, blank, _declared(classes), model, notes)

    def undo(self, annotator: str | None = None) -> str:
        """Take back the last change, and say what and whose it was. It stays in `history`.

        With `annotator`, it takes back that person's last answers, whatever came after them.
        An answer that was given in a browser can be taken back only in that way.

        Examples:
            >>> pets = pd.DataFrame({"text": ["it purrs", "it barks"], "label": ["cat", "dog"]})
            >>> project = Project.create("pets.labelkin", Dataset(pets, text="text"))
            >>> _ = project.answer(pd.DataFrame({"id": [0], "label": ["dog"]}), annotator="ann")
            >>> project.undo()
            "the answer 'dog' to item '0' by 'ann'"
        """
        with store.transaction(self.path, write=True) as opened:
            return history.undo_last(opened, annotator)

    def status(self) -> dict[str, Any]:
        """Progress by round, error rates, the `certificate`, annotators, and the `next_step`.

        Examples:
            >>> pets = Dataset(pd.DataFrame({"text": ["it purrs", "it barks"]}), text="text")
            >>> project = Project.create("pets.labelkin", pets, classes=["cat", "dog"])
            >>> project.status()["next_step"]["text"]
            'Label more items: 2 of 2 have no label.'
        """
        return status.status(self.state())

    def export(self) -> pd.DataFrame:
        """A row per item, with its label and the project's prediction.

        Returns:
            `id`; `label`, a trusted answer if there is one and else the best supported answer;
            `status`, which is "unlabelled", "accepted", "doubted", "trusted" or "set aside";
            `score`, the chance that the label is wrong; `predicted`, the best class on all the
            evidence, with its `confidence`; and `model_labelled`, true where only a model gave
            the label. With entities, the label is also given as lists of `tokens` and `ner_tags`.

        Examples:
            >>> pets = pd.DataFrame({"text": ["it purrs", "it barks"], "label": ["cat", "dog"]})
            >>> project = Project.create("pets.labelkin", Dataset(pets, text="text"))
            >>> project.export()[["id", "label", "status"]].values.tolist()
            [['0', 'cat', 'accepted'], ['1', 'dog', 'accepted']]
        """
        return predictions.export(self.state())

    def predict(self, data: Dataset) -> pd.DataFrame:
        """Predict the classes of new items from their content and context. Nothing is stored.

        The items are described as for `add`, and their links may lead to the project's items.
        Any labels that they have are ignored.

        Returns:
            A row per item: `id`, `predicted`, and `confidence`, the chance of that class.

        Examples:
            >>> pets = pd.DataFrame({"text": ["purrs", "barks"] * 9, "label": ["cat", "dog"] * 9})
            >>> project = Project.create("pets.labelkin", Dataset(pets, text="text"))
            >>> project.predict(Dataset(pd.DataFrame({"text": ["it barks"]})))["predicted"].tolist()
            ['dog']
        """
        return predictions.predict(self.state(), data)

    def history(self) -> pd.DataFrame:
        """Every answer ever given, with its score and fate as they were then.

        The columns are `id, label, annotator, round, trusted, score, fate, time, undone`, `bulk`
        for verdicts on a whole pattern at once, and `model_labelled`.

        Examples:
            >>> pets = pd.DataFrame({"text": ["it purrs", "it barks"], "label": ["cat", "dog"]})
            >>> project = Project.create("pets.labelkin", Dataset(pets, text="text"))
            >>> project.history()[["label", "round", "undone"]].values.tolist()
            [['cat', 0, False], ['dog', 0, False]]
        """
        with store.transaction(self.path) as opened:
            return history.all_answers(opened)

    def classifier(self) -> Classifier:
        """The classifier trained under the project's policy. It uses content alone.

        Examples:
            >>> pets = pd.DataFrame({"text": ["it purrs", "it barks"], "label": ["cat", "dog"]})
            >>> project = Project.create("pets.labelkin", Dataset(pets, text="text"))
            >>> project.classifier().classes_.tolist()
            ['cat', 'dog']
        """
        return Classifier(self.state())

    def __repr__(self) -> str:
        return f"<labelkin.Project at {self.path}>"

    def state(self, opened: store.Store | None = None) -> State:
        """The project as it stands, for labelkin's own commands and servers. It is not public."""
        if opened is None:
            with store.transaction(self.path) as opened:
                return self.state(opened)
        self._last = State.load(opened, self._classifier, self._last)
        return self._last

    def _change(self, plan: Callable[..., store.Write[_Result]], *arguments: object) -> _Result:
        """Plan a change without the lock, so that others can go on, and then write it.

        If another command has changed the project meanwhile, plan again under the lock. Answers
        from a browser do not count as such a change, or a busy team would keep the lock taken.
        """
        version = "SELECT max(event) FROM events WHERE kind != 'keystroke'"
        with store.transaction(self.path) as opened:
            seen, state = opened.rows(version), self.state(opened)
        write = plan(state, *arguments)
        with store.transaction(self.path, write=True) as opened:
            if opened.rows(version) != seen:
                write = plan(self.state(opened), *arguments)
            return write(opened)


def _check_target(rate: float | None) -> None:
    if rate is not None and not 0 <= rate < 1:
        raise InputError(f"--target is a share from 0 to below 1, such as 0.05, not {rate:g}.")


def _declared(classes: Iterable[str] | None) -> list[str]:
    return [name for name in map(str.strip, names(classes)) if name]
