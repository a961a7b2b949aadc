import pandas as pd
import pytest
from made_up import world
from projects import DATA, GIVEN, TRUTH, filled, start
from sklearn.naive_bayes import GaussianNB

from labelkin import Dataset, InputError, Project


def test_the_classifier_predicts_new_items_and_a_users_own_is_not_stored(caplog):
    project, unseen = start(300, classifier=GaussianNB(), pseudo="jury"), world(60, seed=9)
    model = project.classifier()
    assert isinstance(model.estimator, GaussianNB)
    assert (model.predict(unseen.items[["text"]]) == unseen.truth).mean() > 0.8
    assert not isinstance(Project.open("p.labelkin").classifier().estimator, GaussianNB)
    assert "made with a GaussianNB, which is not stored" in caplog.text


@pytest.mark.parametrize("policy", ["repair", "cnld"])
def test_status_and_export_count_the_same_doubted_labels(policy):
    project = start(200, policy=policy)
    project.answer(filled(project.ask(80, strategy="random")), annotator="ann")
    project.answer(filled(DATA.items[["id"]][:30], TRUTH), trusted=True)
    status, doubted = project.status(), (project.export()["status"] == "doubted").sum()
    assert status["doubted"] == sum(row["doubted"] for row in status["rounds"]) == doubted > 10


def test_predict_uses_links_to_the_projects_items_and_stores_nothing(cli):
    new = (DATA.links.map(lambda name: int(name[1:])) >= 240).any(axis=1)
    blank = DATA.items.assign(text=DATA.items["text"].where(DATA.items.index < 240, ""))
    project = Project.create(
        "p.labelkin", Dataset(blank[:240], text="text", links=DATA.links[~new])
    )
    before = project.path.read_bytes()
    blank[240:].assign(label="Theory").to_csv("new.csv", index=False)
    DATA.links[new].to_csv("links.csv", index=False)
    cli("predict p.labelkin new.csv --links links.csv")
    found = pd.read_csv("predictions.csv")
    assert (list(found), list(found["id"])) == (
        ["id", "predicted", "confidence"],
        list(GIVEN.index[240:]),
    )
    assert (found["predicted"] == DATA.truth[240:]).mean() > 0.75
    assert project.path.read_bytes() == before


def test_items_to_predict_may_reuse_ids_unless_links_name_them():
    project, unseen = start(300), world(60, seed=9)
    found = project.predict(Dataset(unseen.items))
    assert list(found["id"]) == list(unseen.items["id"])
    assert (found["predicted"] == unseen.truth).mean() > 0.85
    with pytest.raises(InputError, match="a link could mean either"):
        project.predict(Dataset(unseen.items, links=unseen.links))
