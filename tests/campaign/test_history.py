import pandas as pd
import pytest
from projects import filled, start, table

from labelkin import Dataset, InputError


def test_undo_walks_back_through_every_kind_of_change():
    project, exports = start(), []
    changes = [
        lambda: project.add(
            Dataset(pd.DataFrame({"id": ["new"], "text": "w0x1", "label": "Other"})),
            classes=["Other"],
        ),
        lambda: project.add(links=pd.DataFrame({"source": ["new"], "target": ["p3"]})),
        lambda: project.ask(10),
        lambda: project.answer(filled(project.waiting().query("id != 'new'"))),
    ]
    for change in changes:
        exports.append(project.export())
        change()
    for export in reversed(exports):
        project.undo()
        pd.testing.assert_frame_equal(project.export(), export)
    with pytest.raises(InputError, match="nothing to undo"):
        project.undo()
    assert project.history()["undone"].sum() >= 10
    assert set(project.ask(3)["round"]) == {2}


def test_undo_can_pass_over_other_peoples_answers():
    project = start(3)
    project.answer(table(p200="Theory"), annotator="ann")
    project.answer(table(p201="Theory", p202="Theory"), annotator="bob")
    assert project.undo("Ann") == "the answer 'Theory' to item 'p200' by 'ann'"
    with pytest.raises(InputError, match="'ann' has no answer"):
        project.undo("ann")
    assert project.undo() == "2 answers by 'bob'"
