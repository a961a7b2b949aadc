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
    from labelkin.detect.detection import Settings
    from labelkin.tasks import TASKS
    from labelkin.tasks.task import Options
    from labelkin.views.gain import Gain, points

    dataset = data.with_split(split).read()
    task = TASKS[dataset.task](dataset, Options(Settings(seed=seed)))
    task.check_labels()
    summary = Gain(task.gain(None), had_probs=task.arrays.probs is not None).summary()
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
