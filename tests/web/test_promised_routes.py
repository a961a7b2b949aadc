"""The routes answer a release's requests with all that they answered then."""

import shutil

import pytest
from release.scenarios import RELEASES, Client, converse

from labelkin import Project


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_no_route_status_or_key_is_lost(serve, release):
    project = Project.open(shutil.copy(release / "campaign.labelkin", "."))
    converse(client := Client(serve.start(project).address))
    assert not set((release / "routes.txt").read_text().splitlines()) - client.facts
    assert serve.said("eve") == []
