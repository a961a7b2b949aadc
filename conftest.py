"""What the tests and the docstrings' examples share."""

import pytest


@pytest.fixture(autouse=True)
def _in_a_fresh_folder(tmp_path, tmp_path_factory, monkeypatch):
    """Keep every test away from the checkout and from the user's own cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path_factory.mktemp("assets")))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
