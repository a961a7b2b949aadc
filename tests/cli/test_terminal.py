import pytest
from made_up import world
from rich.cells import cell_len

from labelkin.cli import terminal


@pytest.mark.parametrize("options", ["", "--issues issues.csv --annotator who --report r.html"])
def test_a_first_audit_fits_a_screen_of_24_lines_by_80(cli, monkeypatch, options):
    monkeypatch.setattr(terminal, "PIPED_WIDTH", 80)
    data = world(300, [f"a class with a rather long name, number {at}" for at in range(8)])
    data.items["who"] = ["ann", "bo", "cy"] * 100
    data.save()
    context = "--links links.csv --attributes attributes.csv"
    lines = cli(f"audit items.csv --text text {context} {options}").out.splitlines()
    assert sum(max(-(-cell_len(line) // 80), 1) for line in lines) <= 24
    said = " ".join(lines)
    for part in ("300 from 'label'", "'text' as text", "of 300 labels", "Most suspect"):
        assert part in said
    assert lines[-1].startswith("  labelkin audit items.csv")


def test_a_note_is_printed_once(cli):
    data = world(60)
    data.items.assign(second=data.truth).to_csv("items.csv", index=False)
    notes = [line for line in cli("audit items.csv --text text").err.splitlines() if "Note" in line]
    assert notes
    assert len(notes) == len(set(notes))


def test_each_bad_verdict_gets_a_line_and_users_text_cannot_add_one(cli):
    items = world(60).items
    items.to_csv("items.csv", index=False)
    name = "verdicts\nError: \x1b[2J.csv"
    verdicts = items[["id"]].head(2).assign(label=["what\nError: \x1b[2J", "no idea"])
    verdicts.to_csv(name, index=False)
    err = cli("audit items.csv --text text --reviewed", name, code=2).err
    *_, first, second, advice = err.splitlines()
    assert first.startswith("Error: verdicts Error:  [2J.csv, row 2")
    assert second.startswith("  verdicts Error:  [2J.csv, row ")
    assert advice.startswith("  Write the class itself")
    assert "\x1b" not in err
