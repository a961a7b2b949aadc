import os
import subprocess
import sys
from pathlib import Path

import pytest
from real_studio import eventually, free_port, running


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    with running(tmp_path_factory.mktemp("label-studio")) as address:
        yield address


@pytest.fixture
def connect():
    """Runs the real command, and gives its process once it listens."""
    processes, port = [], str(free_port())

    def start(owner, project, *options):
        command = [sys.executable, "-m", "labelkin", "connect", "p.labelkin", "--port", port]
        command += ["--url", f"{owner.address}/projects/{project}/data", *options]
        settings = os.environ | {"LABEL_STUDIO_API_KEY": owner.token}
        log = Path(f"connect-{len(processes)}.log")
        with log.open("w") as out:
            processes.append(subprocess.Popen(command, env=settings, stdout=out, stderr=out))
        eventually(lambda: processes[-1].poll() is not None or "Listening" in log.read_text())
        assert not processes[-1].poll(), log.read_text()
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
