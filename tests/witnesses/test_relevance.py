import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from labelkin.data.encoded import Columns
from labelkin.witnesses.relevance import TREE_COLUMNS, chi_squared, for_trees


def numbers(values):
    return Columns(list(range(values.shape[1])), values, [[]] * values.shape[1])


def test_the_statistic_is_pearsons_on_eighths_and_gaps():
    rng = np.random.default_rng(0)
    labels, values = rng.integers(3, size=450), rng.normal(size=450)
    values[:50] = np.nan
    eighths = pd.qcut(values, 8, labels=False)
    expected = chi2_contingency(pd.crosstab(np.nan_to_num(eighths, nan=-1), labels))
    found = chi_squared(numbers(values[:, None]), labels)
    np.testing.assert_allclose(np.ravel(found), [expected.statistic, expected.dof])


def test_trees_get_the_telling_columns_of_a_wide_table_and_not_the_lucky_ones():
    rng = np.random.default_rng(0)
    labels, values = rng.integers(2, size=600), rng.normal(size=(600, 1000))
    values[:, [5, 500, 999]] += labels[:, None]
    kept = for_trees(numbers(values), labels).names
    assert len(kept) == TREE_COLUMNS
    assert {5, 500, 999} <= set(kept)
    luckiest = np.argsort(-chi_squared(numbers(values), labels)[0])[3:TREE_COLUMNS]
    assert len(set(luckiest) & set(kept)) < 12
