"""The cytology rules' measured inputs on real aspirates: `python -m benchmarks.wisconsin`.

The set is in pixels, so each fold places the two inputs' slopes on its own training cases. The
rules are the shipped ones.
"""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold

from pillion.reports.rules.bases import Term
from pillion.reports.rules.files import read_rule_bases
from pillion.reports.rules.reasoning import reason


def cross_validated():
    data = load_breast_cancer()
    columns, malignant = dict(zip(data.feature_names, data.data.T, strict=True)), data.target == 0
    # "Worst" is the mean of the three largest, which is near the 90th percentile that we measure.
    inputs = {"cell_size": columns["worst area"], "cell_shape": columns["worst compactness"]}
    base, said = read_rule_bases()["cytology"], np.full(len(malignant), np.nan)
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(said, malignant):
        for name, values in inputs.items():
            slope = _slope(values[train], malignant[train])
            low, high = base.inputs[name].terms
            base.inputs[name].terms = {low: Term(falls=slope), high: Term(rises=slope)}
        for case in test:
            measures = {base.inputs[name].measure: own[case] for name, own in inputs.items()}
            if (found := reason(base, {}, measures)).fired:
                said[case] = found.diagnoses[0].malignant
    right = said == malignant  # "not enough evidence" counts as wrong
    return {
        "cases": len(right),
        "accuracy": right.mean(),
        "sensitivity": right[malignant].mean(),
        "specificity": right[~malignant].mean(),
        "not enough evidence": np.isnan(said).mean(),
    }


def _slope(values, malignant):
    """About the best threshold, and as wide as the cases that it gets wrong lie from it."""
    errors = [((values > one) != malignant).sum() for one in values]
    middle = values[np.argmin(errors)]
    reach = np.abs(values - middle)[(values > middle) != malignant].max()
    return middle - reach, middle + reach


if __name__ == "__main__":
    for figure, value in cross_validated().items():
        print(f"{figure}: {value:.3g}")
