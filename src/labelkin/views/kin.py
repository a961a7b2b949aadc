"""Moved."""

from labelkin.tasks.cases import Kin as Kin
