"""Jobs on a real Dask cluster on this machine, and the ways in which that goes wrong."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import LocalCluster

from labelkin.errors import InputError
from labelkin.models import cluster
from labelkin.wording import count

LOCAL = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
# A scheduler and a worker, in a process in which labelkin cannot be imported.
WITHOUT_LABELKIN = f"""
import sys
sys.modules["labelkin"] = None
from distributed import LocalCluster
with LocalCluster(n_workers=1, processes=False, **{LOCAL}) as local:
    print(local.scheduler_address, flush=True)
    sys.stdin.read()
"""


def test_only_the_workers_need_labelkin():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WITHOUT_LABELKIN], **pipes) as other:
        address = other.stdout.readline().strip()
        with cluster.connect(address) as dask:
            assert dask.map(abs, [-1, -2], "Testing") == [1, 2]
            with pytest.raises(InputError, match=r"worker lacks a package .*labelkin"):
                dask.map(count, [1], "Testing")


def test_a_lost_worker_and_a_failed_job():
    died = Path("died").absolute()

    def work(number):
        if number < 0:
            raise InputError("a fault in the data")
        if number == 3 and not died.exists():
            died.touch()
            os._exit(1)
        return count(number, "job")

    with (
        LocalCluster(n_workers=1, **LOCAL) as local,
        cluster.connect(local.scheduler_address) as dask,
    ):
        assert dask.map(work, range(2, 5), "Testing") == ["2 jobs", "3 jobs", "4 jobs"]
        assert died.exists()
        with pytest.raises(InputError, match="a fault in the data"):
            dask.map(work, [-1], "Testing")


def test_no_workers(monkeypatch):
    with (
        LocalCluster(n_workers=0, **LOCAL) as local,
        cluster.connect(local.scheduler_address) as dask,
    ):
        monkeypatch.setattr(cluster, "PATIENCE", 0.3)
        with pytest.raises(InputError, match="has had no workers"):
            dask.map(abs, [1], "Testing")


def test_a_lost_scheduler(monkeypatch):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WITHOUT_LABELKIN], **pipes) as other:
        monkeypatch.setattr(cluster, "PATIENCE", 3)
        address = other.stdout.readline().strip()
        with (
            pytest.raises(InputError, match="scheduler was lost"),
            cluster.connect(address) as dask,
        ):
            dask.map(os._exit, [1], "Testing")  # the worker shares the scheduler's process
