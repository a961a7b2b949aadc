"""Policies and strategies in the paper's protocol, with 40% of the answers wrong.

    python benchmarks/campaigns.py FOLDER [--runs 10] [--strategies-only]

Figures are test accuracies: means over the rounds after the trusted one, and over the runs. `lead`
is the paired difference from the first row, and `error` its standard error.
"""

import argparse

from data_folder import options

import labelkin
from labelkin.experiments import learning, protocol
from labelkin.experiments.mistakes import Noise


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--strategies-only", action="store_true")
    asked = parser.parse_args()
    items, keywords = options(asked.folder)
    prepared = protocol.prepare(labelkin.Dataset(items, **keywords), None, asked.runs, 10, seed=0)

    pairs = [(strategy, "repair") for strategy in ("entropy", "random", "value")]
    if not asked.strategies_only:
        pairs += [("entropy", policy) for policy in ("keep", "cnld", "cl", "perfect")]
    variants = [learning.Variant(*pair, noise=Noise("ncar", 0.4)) for pair in pairs]
    rows = learning.compare(*prepared, variants, share=0.5).query("round > 0")
    for measure in ("accuracy", "with_context"):
        by_run = rows.pivot_table(measure, "run", ["strategy", "policy"], sort=False)
        lead = by_run.sub(by_run.iloc[:, 0], axis=0)
        last = rows.query("round == 9").groupby(["strategy", "policy"])[measure].mean()
        print(
            by_run.mean()
            .to_frame(measure)
            .assign(lead=lead.mean(), error=lead.sem(), last_round=last)
            .round(4)
        )


if __name__ == "__main__":
    main()
