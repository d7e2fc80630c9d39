"""Scores of labels against scikit-learn, and of numbers against SciPy."""

import random

import pytest
from scipy import stats
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

pytestmark = pytest.mark.filterwarnings("ignore:A single label was found")


def shared_scores(gold, predicted):
    return {
        "accuracy": metrics.accuracy_score(gold, predicted),
        "micro_f1": metrics.f1_score(gold, predicted, average="micro", zero_division=0),
        "macro_f1": metrics.f1_score(gold, predicted, average="macro", zero_division=0),
    }


@pytest.mark.parametrize(("labels", "unknown"), [(2, 0), (2, 1), (3, 0), (20, 2)])
def test_one_label(scored, labels, unknown):
    rng = random.Random(labels)
    for size in [1, 2, 3, 5, 30, 300]:
        gold = [rng.randrange(labels + unknown) for _ in range(size)]
        predicted = [
            g if g < labels and rng.random() < 0.5 else rng.randrange(labels) for g in gold
        ]
        expected = shared_scores(gold, predicted)
        positive = metrics.f1_score(gold, predicted, labels=[1], average="macro", zero_division=0)
        expected["f1"] = positive if labels == 2 else expected["macro_f1"]
        expected["matthews_correlation"] = metrics.matthews_corrcoef(gold, predicted)
        pairs = [([p], [g]) for p, g in zip(predicted, gold, strict=True)]
        assert scored("labels", [pairs], labels=labels) == [pytest.approx(expected, abs=1e-12)]


@pytest.mark.parametrize(("labels", "size"), [(2, 40), (5, 200), (50, 10)])
def test_several_labels(scored, labels, size):
    rng = random.Random(labels)
    gold = [rng.choices(range(labels + 1), k=rng.randint(0, 3)) for _ in range(size)]
    predicted = [[g for g in row[::-1] if g < labels] + [0] * rng.randint(0, 1) for row in gold]
    matrix = MultiLabelBinarizer().fit(gold + predicted).transform
    expected = shared_scores(matrix(gold), matrix(predicted))
    expected["f1"] = expected["micro_f1"]
    pairs = list(zip(predicted, gold, strict=True))
    assert scored("labels", [pairs], labels=labels, several=True) == [
        pytest.approx(expected, abs=1e-12)
    ]


@pytest.mark.parametrize(("offset", "slope"), [(0, 1), (0, -1), (1e6, 1)])
def test_regression_with_ties(scored, offset, slope):
    rng = random.Random(0)
    gold = [offset + rng.randint(0, 10) / 2 for _ in range(200)]
    predicted = [round(slope * g + rng.gauss(0, 1), 1) for g in gold]
    expected = {
        "mse": metrics.mean_squared_error(gold, predicted),
        "pearson": stats.pearsonr(gold, predicted).statistic,
        "spearmanr": stats.spearmanr(gold, predicted).statistic,
    }
    pairs = list(zip(predicted, gold, strict=True))
    assert scored("regression", [pairs]) == [pytest.approx(expected, abs=1e-12)]


def test_undefined_scores_are_zero(scored):
    names = ["accuracy", "f1", "macro_f1", "micro_f1", "matthews_correlation"]
    assert scored("labels", [[]], labels=2) == [dict.fromkeys(names, 0)]
    assert scored("labels", [[]], labels=2, several=True) == [dict.fromkeys(names[:4], 0)]
    empty, constant = scored("regression", [[], [(0.1, 1), (0.1, 2), (0.1, 4)]])
    assert empty == {"mse": 0, "pearson": 0, "spearmanr": 0}
    assert constant["pearson"] == constant["spearmanr"] == 0
