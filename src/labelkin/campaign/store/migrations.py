"""The steps that bring a project of an earlier format up to today's.

A setting that is added with a default needs no step: older projects get the default. Any other
change to what is stored, such as a renamed setting or a new table, adds one step to the end of
`STEPS`, and the same change to the schema in `__init__.py`. A released step never changes.
"""

import io
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from sqlite3 import Connection
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

# A step runs inside the upgrade's one transaction, so it must not commit or use `executescript`.
Step = Callable[[Connection], None]


def _to_format_2(connection: Connection) -> None:
    """Add checksums and the mark of a model's answer, name the task, and record the draws."""
    with stored_setup(connection) as setup:
        setup["task"] = "label sets" if setup.pop("multi_label", False) else "single label"
    _record_spot_checks(connection, setup["seed"])
    connection.create_function("crc32", 1, zlib.crc32)
    for statement in _FORMAT_2.split(";"):
        connection.execute(statement)


_FORMAT_2 = """
DELETE FROM files WHERE name GLOB 'fit-*';
ALTER TABLE files ADD COLUMN checksum INTEGER;
UPDATE files SET checksum = crc32(content);
ALTER TABLE answers RENAME TO old_answers;
CREATE TABLE answers (
    answer INTEGER PRIMARY KEY, event INTEGER NOT NULL REFERENCES events, id TEXT NOT NULL,
    label TEXT NOT NULL, annotator TEXT NOT NULL, round INTEGER NOT NULL, trusted INTEGER NOT NULL,
    score REAL, weight REAL, fate TEXT, model INTEGER NOT NULL
);
INSERT INTO answers
    SELECT answer, event, id, label, annotator, round, trusted, score, weight, fate, 0
    FROM old_answers;
DROP TABLE old_answers;
CREATE INDEX answers_by_event ON answers (event)
"""


def _record_spot_checks(connection: Connection, seed: int) -> None:
    """Turn format 1's spot checks into one recorded draw, if they are sound.

    Format 1 only marked each verdict as `random`. It drew the labels in one order that follows from
    the seed, so the draw can be made again. It is sound if no label came after it began, and none
    of its items was passed over. Other marked verdicts stay, as ordinary reviews.
    """
    in_force = "FROM answers JOIN live USING (event)"
    marked = {id for (id,) in connection.execute(f"SELECT id {in_force} WHERE random")}
    asked = f"(id, round) IN (SELECT id, round {in_force} WHERE random)"
    ((began,),) = connection.execute(f"SELECT min(event) FROM asks WHERE {asked}")
    ((last_label,),) = connection.execute(f"SELECT max(event) {in_force} WHERE NOT trusted")
    if began is None or last_label is None or last_label > began:
        return
    ordered = f"SELECT id, label {in_force} WHERE label != '' AND trusted = ? ORDER BY answer"
    voted = dict(connection.execute(ordered, [False]))
    labels = dict(connection.execute(ordered, [True])) | voted
    reviewed = {id for (id,) in connection.execute(f"SELECT id {in_force} WHERE trusted")}
    ids: list[str] = []
    for (event,) in connection.execute(
        "SELECT event FROM live WHERE kind IN ('init', 'add') ORDER BY 1"
    ).fetchall():
        query = "SELECT content FROM files WHERE event = ? AND name = 'ids.parquet' ORDER BY piece"
        content = b"".join(piece for (piece,) in connection.execute(query, [event]))
        ids += parquet.read_table(pa.BufferReader(content))["id"].to_pylist()
    shuffled = np.argsort(np.random.default_rng([seed, 1729]).random(len(ids)))
    order = [ids[item] for item in shuffled if ids[item] in voted]
    drawn = order[: max((at + 1 for at, id in enumerate(order) if id in marked), default=0)]
    if not drawn or not reviewed.issuperset(drawn):
        return

    ((last,),) = connection.execute("SELECT max(event) FROM events")
    review = {"rows": drawn, "spot_checks": drawn, "weights": [1] * len(drawn), "total": len(voted)}
    detail = json.dumps(review | {"after": last})
    connection.execute(
        "INSERT INTO events SELECT ?, 'draw', time, ?, NULL FROM events WHERE event = ?",
        [last + 1, detail, began],
    )
    trusted = [id not in voted for id in labels]
    table = pa.table({"id": list(labels), "label": list(labels.values()), "reviewed": trusted})
    parquet.write_table(table, buffer := io.BytesIO())
    connection.execute(
        "INSERT INTO files VALUES (?, 'labels.parquet', 0, ?)", [last + 1, buffer.getvalue()]
    )


STEPS: list[Step] = [_to_format_2]


def latest_format() -> int:
    return 1 + len(STEPS)


def migrate(connection: Connection, version: int) -> None:
    """Upgrade from format `version` to the latest, within the caller's transaction."""
    for step in STEPS[version - 1 :]:
        step(connection)
    connection.execute(f"PRAGMA user_version = {latest_format()}")


@contextmanager
def stored_setup(connection: Connection) -> Iterator[dict[str, Any]]:
    """For a step: the project's settings as plain JSON, to be changed in place."""
    detail = json.loads(
        connection.execute("SELECT detail FROM events WHERE kind = 'init'").fetchone()[0]
    )
    yield detail["setup"]
    connection.execute("UPDATE events SET detail = ? WHERE kind = 'init'", [json.dumps(detail)])
