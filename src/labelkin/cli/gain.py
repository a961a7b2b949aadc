"""`labelkin gain`."""

from labelkin.cli import terminal
from labelkin.cli.options import AsJson, DataOptions, Seed, Split, takes_data
from labelkin.wording import percent


@takes_data
def gain(data: DataOptions, split: Split = None, seed: Seed = 0, as_json: AsJson = False) -> None:
    """Measure whether cleaning the labels would improve a model.

    Trains logistic regression on the labels as given, without the flagged ones, and with them
    repaired, and judges each on labels that the audit never saw.
    """
    from labelkin.auditing.gain import measure_gain, points
    from labelkin.detect.detection import Settings
    from labelkin.tasks.task import Options

    summary = measure_gain(data.with_split(split).read(), Options(Settings(seed=seed))).summary()
    if as_json:
        terminal.show_json(summary)
        return
    first, *rest = summary["headline"]
    terminal.say(first, "bold")
    terminal.say(" ".join(rest))
    given, *cleaned = summary["table"]
    rows = [[given["training"], percent(given["accuracy"]), "", ""]]
    for row in cleaned:
        interval = f"{points(row['low'])} to {points(row['high'])}"
        rows.append([row["training"], percent(row["accuracy"]), points(row["gain"]), interval])
    terminal.show_table("Training", rows, ["labels", "accuracy", "gain", "90% interval"])
