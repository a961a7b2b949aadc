"""The hardware and the versions that the figures come from."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path

import joblib

import labelkin

PACKAGES = ["cleanlab", "scikit-learn", "numpy", "scipy", "pandas", "onnxruntime"]


def versions(packages: list[str] = PACKAGES) -> list[str]:
    return [
        f"{name} {found.version}"
        for name in packages
        if (found := next(iter(metadata.distributions(name=name)), None))
    ]


def processor() -> str:
    listed = Path("/proc/cpuinfo")
    named = listed.exists() and re.search(r"model name\s*: (.+)", listed.read_text())
    return named[1] if named else platform.processor() or platform.machine()


def describe() -> str:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    limit = f", OMP_NUM_THREADS={n}" if (n := os.environ.get("OMP_NUM_THREADS")) else ""
    software = [
        f"Python {platform.python_version()}",
        f"labelkin {labelkin.__version__}",
        *versions([*PACKAGES, "torch", "transformers", "sentence-transformers"]),
    ]
    return (
        f"Measured on {processor()} ({joblib.cpu_count()} cores{limit}, {memory:.0f} GB), "
        f"{platform.system()}, with {', '.join(software)}."
    )
