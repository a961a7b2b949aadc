"""Datalab's near duplicates and outliers, at its defaults."""

import numpy as np
import pandas as pd
from cleanlab import Datalab


def flags(labels: np.ndarray, X: np.ndarray) -> pd.DataFrame:
    lab = Datalab({"label": list(labels)}, label_name="label", verbosity=0)
    lab.find_issues(features=X, issue_types={"near_duplicate": {}, "outlier": {}})
    columns = {"is_near_duplicate_issue": "duplicate", "is_outlier_issue": "outlier"}
    return lab.get_issues()[list(columns)].rename(columns=columns)
