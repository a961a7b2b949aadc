"""The public labelling campaign."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from labelkin.arrays import Mask
from labelkin.campaign import (
    history,
    ingest,
    predictions,
    questions,
    reviews,
    screening,
    status,
    strategies,
)
from labelkin.campaign.answer_files import known_name, not_yet_held, read_answers
from labelkin.campaign.predictions import Classifier
from labelkin.campaign.screening import Receipt
from labelkin.campaign.state import Items, State
from labelkin.campaign.store import store
from labelkin.campaign.store.setup import Setup
from labelkin.data.arguments import each
from labelkin.data.encode import content_columns
from labelkin.data.ids import item_ids
from labelkin.data.roles import names
from labelkin.data.sources import Sources
from labelkin.detect.detection import BETA
from labelkin.errors import InputError, Notes, log
from labelkin.io.decoding import is_path
from labelkin.io.outputs import PathLike, creating, restrict
from labelkin.io.reading import TableLike
from labelkin.tasks.dataset import Dataset
from labelkin.wording import check_choice

_Result = TypeVar("_Result")
# A change is first worked out from a state, which may take long. That gives a function that
# writes it, which is quick.
_Plan = Callable[[State], Callable[[store.Store], _Result]]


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
        >>> new = labelkin.Dataset(pd.DataFrame({"text": ["it barks all night"]}))
        >>> project.predict(new)["predicted"].tolist()
        ['dog']
        >>> project.undo()
        "24 answers by 'ann'"
        >>> len(project.waiting()), int(project.history()["undone"].sum())
        (24, 24)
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
        """
        if not data.task.is_tabular:
            raise InputError(
                f"A project cannot hold {data.task.name}. Use labelkin audit, and review with "
                "--sheet and --reviewed."
            )
        _check_target(target)
        project, sources, declared = cls(path, classifier), data.sources, _declared(classes)
        if project.path.exists():
            raise InputError(f"{path} already exists. Choose another name, or use: labelkin add")
        with creating(project.path, data.paths) as draft:
            store.create(draft)
            labels = data.task.read_labels(sources, data.notes)[:2]
            setup = Setup(
                sources.roles,
                content_columns(sources, *labels, data.notes),
                strategy,
                policy,
                pseudo,
                beta,
                seed,
                None if classifier is None else type(classifier).__name__,
                sources.revision,
                data.task.name,
            )
            with store.transaction(draft, write=True) as opened:
                empty = State.load(opened, classifier, items=Items(setup, [], []))
                checked = ingest.receive(empty, sources, data.folder, declared, data.notes)
                detail = {"setup": setup.as_json(), "classes": declared, "items": len(data)}
                checked.save(opened, opened.add_event("init", detail | {"target": target}))
        return project

    @classmethod
    def open(cls, path: PathLike, *, classifier: Any = None) -> "Project":
        """Open a project. Without the `classifier` that it was made with, it uses the default.

        Raises:
            InputError: If the file is missing, damaged, or no project.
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
        """The classes that an answer may name."""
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
        """
        if data is None and links is None and attributes is None:
            raise InputError("Give items, links or attributes to add.")
        notes, declared = Notes() if data is None else data.notes, _declared(classes)
        files = [one for one in [*each(links), *each(attributes)] if is_path(one)]

        def plan(state: State) -> Callable[[store.Store], Receipt]:
            known = state.items.sources
            if data is None:
                new, folder = ingest.no_items(known), Path()
            else:
                new, folder = _new_items(data, state), data.folder
                ingest.check_new(new, state, notes)
            new = ingest.with_context(new, known, each(links), each(attributes), notes)
            checked = ingest.receive(state, new, folder, declared, notes)
            detail = {"classes": declared, "items": len(new.ids)}

            def write(opened: store.Store) -> Receipt:
                restrict(self.path, [*files, *(data.paths if data else [])])
                checked.save(opened, opened.add_event("add", detail))
                return screening.receipt(checked.screened)

            return write

        return self._change(plan)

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
        """
        if review and strategy:
            raise InputError("Give only one of --review and --strategy.")
        if n < 1:
            raise InputError("Ask for 1 item or more.")
        check_choice("strategy", strategy or "value", strategies.STRATEGIES)

        def plan(state: State) -> Callable[[store.Store], pd.DataFrame]:
            state.setup.check_strategy(strategy)
            questions.check_output(out, self.path, state)
            log.info("Choosing")
            name = annotator and known_name(annotator.strip(), state.annotators)
            with store.transaction(self.path) as opened:
                free = questions.not_taken(opened, state)
            if review:
                return self._plan_review(state, free & ~state.under_review, n, name, out)
            theirs = state.answers["id"][state.answers["annotator"].isin([name])]
            free &= state.free & ~state.ids.isin(theirs).to_numpy(bool)
            planned = questions.choose(state, strategy, free, n)

            def write(opened: store.Store) -> pd.DataFrame:
                chosen, not_taken = planned, questions.not_taken(opened, state)
                if not not_taken[chosen].all():
                    chosen = questions.choose(state, strategy, free & not_taken, n)
                if len(chosen) < n:
                    questions.say_few_are_left(state, len(chosen), not_taken)
                asks = questions.record(opened, state, chosen, annotator=name)
                return questions.send(questions.as_batch(state, asks), out, self.path)

            return write

        return self._change(plan)

    def _plan_review(
        self, state: State, free: Mask, n: int, annotator: str | None, out: PathLike | None
    ) -> Callable[[store.Store], pd.DataFrame]:
        if state.audit is None:
            raise InputError(status.why_unjudged(state))
        due, new = reviews.due(state), None
        if not free[due.items].any():
            new = reviews.NewRound.plan(state, at_least=n)
            due = new.due

        def write(opened: store.Store) -> pd.DataFrame:
            if new is not None:
                new.save(opened, state)
            available = questions.not_taken(opened, state) & ~state.under_review
            items = due.items[available[due.items]][:n]
            asks = questions.record(opened, state, items, annotator=annotator, review=True)
            return questions.send(questions.as_review_sheet(state, asks, due.blind), out, self.path)

        return write

    def waiting(
        self, *, out: PathLike | None = None, annotator: str | None = None, review: bool = False
    ) -> pd.DataFrame:
        """The items that were asked and have no answer yet, as a batch like those of `ask`.

        With `annotator`, it holds only those that were asked of them by name. With `review`, it
        holds the rows of review sheets instead, as a review sheet.
        """
        state = self.state()
        questions.check_output(out, self.path, state)
        asks = state.on_sheets if review else state.waiting
        if annotator is not None:
            asked = {event: one.get("annotator") or "" for event, one in state.details.items()}
            asks = asks[asks["event"].map(asked) == known_name(annotator.strip(), asked.values())]
        if review and state.audit is not None:
            asks = asks[state.under_review[state.places(asks["id"])]]
            made = questions.as_review_sheet(state, asks.drop_duplicates("id", keep="last"), True)
        else:
            made = questions.as_batch(state, asks[~asks["event"].isin(state.on_sheets["event"])])
        return questions.send(made, out, self.path)

    def set_target(self, rate: float) -> None:
        """From now on, deal reviews so as to show that at most this share of labels is wrong."""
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
        """
        notes, declared = Notes(), _declared(classes)
        table, blank = read_answers(answers, self.state(), annotator, trusted, notes)

        def plan(state: State) -> Callable[[store.Store], Receipt]:
            rows = not_yet_held(table, state, declared, model, notes)
            after = state.with_answers(rows, declared)
            screened = screening.screen(after)
            _ = after.campaign.judgement  # fit now, so that the fit is cached for the next command
            unasked = (screened["answer"] == 0) & (screened["round"] > state.last_round)

            def write(opened: store.Store) -> Receipt:
                screened.loc[unasked, "round"] = opened.last_round() + 1  # pages may have gone on
                if len(rows) or set(declared) - set(state.classes):
                    event = opened.add_event("answer", {"classes": declared, "answers": len(rows)})
                    opened.insert_frame(
                        "asks", screened[unasked][["id", "round"]].assign(event=event)
                    )
                    screening.save(opened, event, screened)
                    after.cache_fit(opened, event)
                return screening.receipt(screened, len(table) - len(rows), blank)

            return write

        return self._change(plan)

    def undo(self, annotator: str | None = None) -> str:
        """Take back the last change, and say what and whose it was. It stays in `history`.

        With `annotator`, it takes back that person's last answers, whatever came after them.
        An answer that was given in a browser can be taken back only in that way.
        """
        with store.transaction(self.path, write=True) as opened:
            return history.undo_last(opened, annotator)

    def status(self) -> dict[str, Any]:
        """Progress by round, error rates, the `certificate`, annotators, and the `next_step`."""
        return status.status(self.state())

    def export(self) -> pd.DataFrame:
        """A row per item, with its label and the project's prediction.

        Returns:
            `id`; `label`, a trusted answer if there is one and else the best supported answer;
            `status`, which is "unlabelled", "accepted", "doubted", "trusted" or "set aside";
            `score`, the chance that the label is wrong; `predicted`, the best class on all the
            evidence, with its `confidence`; and `model_labelled`, true where only a model gave
            the label.
        """
        return predictions.export(self.state())

    def predict(self, data: Dataset) -> pd.DataFrame:
        """Predict the classes of new items from their content and context. Nothing is stored.

        The items are described as for `add`, and their links may lead to the project's items.
        Any labels that they have are ignored.

        Returns:
            A row per item: `id`, `predicted`, and `confidence`, the chance of that class.
        """
        state = self.state()
        new = _new_items(data, state)
        unused = ingest.with_unused_ids(new, state)
        grown = ingest.with_items(state, unused, data.folder, data.notes)
        if grown.campaign.detection is None:
            raise InputError(status.why_unjudged(grown))
        rows = pd.DataFrame(predictions.predicted(grown.campaign))[len(state.ids) :]
        rows.insert(0, "id", np.asarray(item_ids(new.items, new.roles.id)))
        return rows.reset_index(drop=True)

    def history(self) -> pd.DataFrame:
        """Every answer ever given, with its score and fate as they were then.

        The columns are `id, label, annotator, round, trusted, score, fate, time, undone`, `bulk`
        for verdicts on a whole pattern at once, and `model_labelled`.
        """
        with store.transaction(self.path) as opened:
            return history.all_answers(opened)

    def classifier(self) -> Classifier:
        """The classifier trained under the project's policy. It uses content alone."""
        state = self.state()
        if not state.task.has_classifier:
            raise InputError(f"A project with {state.task.title} has no classifier. Use predict.")
        model = state.campaign.train(state.campaign.final_training_set())
        if model is None or not state.campaign.data.content:
            raise InputError("A classifier needs items with content, and some labels.")
        return Classifier(state, model)

    def __repr__(self) -> str:
        return f"<labelkin.Project at {self.path}>"

    def state(self, opened: store.Store | None = None) -> State:
        """The project as it stands, for labelkin's own commands and servers. It is not public."""
        if opened is None:
            with store.transaction(self.path) as opened:
                return self.state(opened)
        self._last = State.load(opened, self._classifier, self._last)
        return self._last

    def _change(self, plan: _Plan[_Result]) -> _Result:
        """Plan a change without the lock, so that others can go on, and then write it.

        If another command has changed the project meanwhile, plan again under the lock. Answers
        from a browser do not count as such a change, or a busy team would keep the lock taken.
        """
        version = "SELECT max(event) FROM events WHERE kind != 'keystroke'"
        with store.transaction(self.path) as opened:
            seen, state = opened.rows(version), self.state(opened)
        write = plan(state)
        with store.transaction(self.path, write=True) as opened:
            if opened.rows(version) != seen:
                write = plan(self.state(opened))
            return write(opened)


def _new_items(data: Dataset, state: State) -> Sources:
    """A batch of single labels fits any project, since a single label is also a set of one."""
    if data.task.name not in (state.setup.task, "single label"):
        raise InputError(
            f"The project has {state.task.title}, and these items have {data.task.name}."
        )
    return ingest.under_project_roles(data.sources, state)


def _check_target(rate: float | None) -> None:
    if rate is not None and not 0 <= rate < 1:
        raise InputError(f"--target is a share from 0 to below 1, such as 0.05, not {rate:g}.")


def _declared(classes: Iterable[str] | None) -> list[str]:
    return [name for name in map(str.strip, names(classes)) if name]
