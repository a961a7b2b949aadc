"""The public labelling campaign."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from labelkin.campaign import history, ingest, questions, screening, status, strategies
from labelkin.campaign.answer_files import not_yet_held, read_answers
from labelkin.campaign.classifier import Classifier
from labelkin.campaign.export import export
from labelkin.campaign.screening import Receipt
from labelkin.campaign.state import Items, State
from labelkin.campaign.store import store
from labelkin.campaign.store.setup import Setup
from labelkin.data.dataset import Dataset, each
from labelkin.data.encode import content_columns
from labelkin.data.roles import names
from labelkin.detect.detection import BETA
from labelkin.errors import InputError, Notes, log
from labelkin.io.reading import PathLike, TableLike
from labelkin.io.writing import draft_beside
from labelkin.wording import check_choice

_Result = TypeVar("_Result")
# A change is worked out from a state, which may take long, and then written, which is quick.
_Plan = Callable[[State], Callable[[store.Store], _Result]]


class Project:
    """A labelling campaign in one file. Get one from `Project.create` or `Project.open`.

    Each method that changes the project is one transaction: when it returns, the change is on
    disk, and if it fails nothing has changed. Several programs may use a project at once.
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
            path: The file to make. It must not exist.
            data: The first items. Their labels, votes and reviews become the answers of round 0.
            strategy: What to ask: "value", "teach", "random", "entropy", "margin", "batch-rank"
                or "caal".
            policy: What to learn from: "repair", "keep", "probabilistic", "iwmlr" or "cnld".
            pseudo: Also learn from predictions: "all", or those that "cnld" or the "jury" accept.
            beta: CNLD's threshold.
            classes: Classes to know of before any answer names them.
            classifier: Any scikit-learn classifier. It is not stored: pass it to `open` again.
            seed: The same answers and seed give the same questions.
        """
        if not (several := data._multi_label):
            data._refuse_structure("A project")
        project, sources, declared = cls(path, classifier), data._sources, _declared(classes)
        taken = InputError(f"{path} already exists. Choose another name, or use: labelkin add")
        if project.path.exists():
            raise taken
        with draft_beside(project.path) as draft:
            draft.touch()
            store.create(draft)
            columns = content_columns(
                sources, *ingest.read_labels(sources, several, data._notes)[:2], data._notes
            )
            own = None if classifier is None else type(classifier).__name__
            setup = Setup(
                sources.roles,
                columns,
                strategy,
                policy,
                pseudo,
                beta,
                seed,
                own,
                sources.revision,
                several,
            )
            with store.transaction(draft, write=True) as opened:
                empty = State.load(opened, classifier, items=Items(setup, [], []))
                checked = ingest.receive(empty, sources, data._folder, declared, data._notes)
                detail = {"setup": setup.as_json(), "classes": declared, "items": len(data)}
                checked.save(opened, opened.add_event("init", detail))
            if project.path.exists():
                raise taken
            draft.replace(project.path)
        return project

    @classmethod
    def open(cls, path: PathLike, *, classifier: Any = None) -> "Project":
        """Open a project. Without the `classifier` that it was made with, it uses the default."""
        project = cls(path, classifier)
        with store.transaction(project.path) as opened:
            ((detail,),) = opened.rows("SELECT detail FROM events WHERE kind = 'init'")
        own = Setup.from_json(json.loads(detail)["setup"]).classifier
        if own and classifier is None:
            log.warning(
                f"The project was made with a {own}, which is not stored, so it uses logistic "
                "regression now. Pass classifier= to Project.open to use yours."
            )
        return project

    def add(
        self,
        data: Dataset | None = None,
        *,
        links: Any = None,
        attributes: Any = None,
        classes: Iterable[str] | None = None,
    ) -> Receipt:
        """Bring new items, or just `links` and `attributes`. Links may lead to older items.

        The new items are read under the roles that the project started with. `classes` confirms
        new classes that look like slips for known ones.
        """
        if data is None and links is None and attributes is None:
            raise InputError("Give items, links or attributes to add.")
        if data is not None and not data._multi_label:
            data._refuse_structure("A project")
        elif data is not None and not self._state().setup.multi_label:
            raise InputError("The project has one label an item. Leave out --multi-label.")
        notes, declared = Notes() if data is None else data._notes, _declared(classes)

        def plan(state: State) -> Callable[[store.Store], Receipt]:
            known = state.items.sources
            if data is None:
                new, folder = ingest.no_items(known), Path()
            else:
                new = ingest.fitted_to(data._sources, state.setup, known, notes)
                folder = data._folder
            new = ingest.with_context(new, known, each(links), each(attributes), notes)
            checked = ingest.receive(state, new, folder, declared, notes)
            detail = {"classes": declared, "items": len(new.ids)}

            def write(opened: store.Store) -> Receipt:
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
    ) -> pd.DataFrame:
        """Choose up to `n` items to label or re-check, as a new round.

        Gives `id`, `round`, an empty `label`, and the content. With `out`, the batch is also
        written as `.csv`, `.xlsx`, or `.json` for Label Studio. An item that was asked is not
        chosen again while its answer is awaited, nor is one that is on someone's screen.

        With `review`, the batch is a review sheet for an expert: random checks until the error
        rate is known, and suspects. Give its verdicts to `answer` as `trusted`.
        """
        if review and strategy:
            raise InputError("Give only one of --review and --strategy.")
        if n < 1:
            raise InputError("Ask for 1 item or more.")
        check_choice("strategy", strategy or "value", strategies.STRATEGIES)

        def plan(state: State) -> Callable[[store.Store], pd.DataFrame]:
            state.setup.check_strategy(strategy)
            questions.check_target(out, self.path, state)
            log.info("Choosing")
            with store.transaction(self.path) as opened:
                free = questions.free(opened, state)
            choose = partial(questions.choose, state, strategy, number=n)
            if review:
                choose = partial(questions.choose_reviews, state, number=n)
            planned = choose(free)

            def write(opened: store.Store) -> pd.DataFrame:
                chosen = planned
                if not (still_free := questions.free(opened, state))[chosen].all():
                    chosen = choose(still_free)
                if len(chosen) < n:
                    questions.say_few_are_left(state, len(chosen), still_free)
                number = opened.last_round() + 1
                asks = pd.DataFrame({"id": state.ids.array[chosen], "round": number})
                if len(asks):
                    event = opened.add_event("ask", {"items": len(asks), "round": number})
                    opened.insert_frame("asks", asks.assign(event=event))
                    state.keep_fit(opened, event)
                return (questions.send_reviews if review else questions.send)(state, asks, out)

            return write

        return self._change(plan)

    def waiting(self, *, out: PathLike | None = None) -> pd.DataFrame:
        """The items that were asked and have no answer yet, as a batch like those of `ask`."""
        state = self._state()
        questions.check_target(out, self.path, state)
        return questions.send(state, state.waiting, out)

    def answer(
        self,
        answers: TableLike,
        *,
        annotator: str | None = None,
        trusted: bool = False,
        classes: Iterable[str] | None = None,
    ) -> Receipt:
        """Record and screen answers. Blank ones are skipped, and none is ever counted twice.

        Args:
            answers: A table of `id,label[,round][,annotator]`, or a Label Studio export. The label
                "no class fits" sets an item aside.
            annotator: Who answered, in place of an `annotator` column.
            trusted: The answers are known to be right. They overrule others, and act as reviews.
            classes: New classes to accept even if they look like slips for known ones.
        """
        notes, declared = Notes(), _declared(classes)
        several = self._state().setup.multi_label
        table, blank = read_answers(answers, annotator, trusted, notes, several)

        def plan(state: State) -> Callable[[store.Store], Receipt]:
            rows = not_yet_held(table, state, declared, notes)
            after = state.with_answers(rows, declared)
            screened = screening.screen(after)
            unasked = (screened["answer"] == 0) & (screened["round"] > state.last_round)

            def write(opened: store.Store) -> Receipt:
                screened.loc[unasked, "round"] = opened.last_round() + 1  # pages may have gone on
                if len(rows) or set(declared) - set(state.classes):
                    event = opened.add_event("answer", {"classes": declared, "answers": len(rows)})
                    opened.insert_frame(
                        "asks", screened[unasked][["id", "round"]].assign(event=event)
                    )
                    screening.save(opened, event, screened)
                    after.keep_fit(opened, event)
                return screening.receipt(screened, len(table) - len(rows), blank)

            return write

        return self._change(plan)

    def undo(self) -> str:
        """Take back the last change, and say what it was. Its rows stay in `history`."""
        with store.transaction(self.path, write=True) as opened:
            return history.undo_last(opened)

    def status(self) -> dict[str, Any]:
        """Progress by round, error rates, annotators, and whether more labels still help."""
        return status.status(self._state())

    def export(self) -> pd.DataFrame:
        """A row per item: `id, label, status, score, predicted, confidence`.

        `label` is the answer that stands, even a doubted one, and `score` the chance that it is
        wrong. `predicted` is the best class on all the evidence. `status` is "unlabelled",
        "accepted", "doubted", "trusted" or "set aside".
        """
        return export(self._state())

    def history(self) -> pd.DataFrame:
        """Every answer ever given, with its score and fate as they were then.

        The columns are `id, label, annotator, round, trusted, score, fate, time, undone`.
        """
        with store.transaction(self.path) as opened:
            return history.all_answers(opened)

    def classifier(self) -> Classifier:
        """The classifier fitted under the project's policy, for new items without context."""
        state = self._state()
        if state.setup.multi_label:
            raise InputError("A project with several labels an item has no classifier. Use export.")
        model = state.campaign.fit(state.campaign.lesson)
        if model is None or not state.campaign.data.content:
            raise InputError("A classifier needs items with content, and some labels.")
        return Classifier(state, model)

    def __repr__(self) -> str:
        return f"<labelkin.Project at {self.path}>"

    def _state(self, opened: store.Store | None = None) -> State:
        if opened is None:
            with store.transaction(self.path) as opened:
                return self._state(opened)
        self._last = State.load(opened, self._classifier, self._last)
        return self._last

    def _change(self, plan: _Plan[_Result]) -> _Result:
        """Plan without the lock, so that others can go on. If one of them got in, plan again."""
        version = "SELECT max(event) FROM events WHERE kind != 'keystroke'"
        with store.transaction(self.path) as opened:
            seen, state = opened.rows(version), self._state(opened)
        write = plan(state)
        with store.transaction(self.path, write=True) as opened:
            if opened.rows(version) != seen:
                write = plan(self._state(opened))
            return write(opened)


def _declared(classes: Iterable[str] | None) -> list[str]:
    return [name for name in map(str.strip, names(classes)) if name]
