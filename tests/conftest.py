import json
import os
import shutil
from dataclasses import dataclass

import hypothesis
import pytest

from labelkin.cli import main

hypothesis.settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("quick")


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run a command line in this process, and check its exit code."""

    def run(line, *more, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more)])
        ran = Ran(stop.value.code, *capsys.readouterr())
        assert ran.code == code, ran.err
        return ran

    return run


@pytest.fixture(scope="module")
def browser():
    """Chromium, or the Firefox that $LABELKIN_FIREFOX names."""
    firefox, chromium = os.environ.get("LABELKIN_FIREFOX"), shutil.which("chromium")
    if not (firefox or chromium or os.environ.get("CI")):
        pytest.skip("Chromium is not on PATH")
    assert firefox or chromium, "CI must install Chromium"
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        if firefox:
            reloading = {"browser.sessionhistory.max_total_viewers": 0}  # on Back, as Chromium does
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=firefox, firefox_user_prefs=reloading
            )
        else:
            yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def new_page(browser):
    """Opens a tab in a browser profile of its own. A script error or a dialog fails the test."""
    faults, profiles = [], []

    def watch(tab):
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))

    def open_tab(**options):
        profiles.append(browser.new_context(**options))
        profiles[-1].on("page", watch)
        return profiles[-1].new_page()

    yield open_tab
    for profile in profiles:
        profile.close()
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()
