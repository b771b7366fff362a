"""Against MALLET's own weights, scores and tokens."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

from arena.winnow import BalancedWinnow
from arena.winnow.model import Model
from arena.winnow.reading.corpus import Decoder
from arena.winnow.reading.svmlight import read_svmlight
from arena.winnow.reading.texts import Tokeniser, parse_text


def close(expected):
    return pytest.approx(expected, rel=1e-12, abs=0)


def assert_matches(model, test, run):
    assert model.labels == run["labels"]
    for label, weights in zip(model.labels, model.classifier.weights_.T, strict=True):
        found = dict(zip(model.features, weights, strict=False))
        assert {feature: found[feature] for feature in run["weights"][label]} == close(run["weights"][label])
        assert weights[-1] == close(run["bias"][label])
    assert model.predict(test) == run["test_predictions"]
    assert model.shares(test)[:20] == close(np.array(run["test_scores"]))


@pytest.mark.parametrize("name", ["tiny", "digits", "stackexchange"])
def test_data_sets(shared, cli, name):
    train, test = (shared / "winnow" / f"{name}.{part}.svmlight" for part in ("train", "test"))
    runs = json.loads((shared / "winnow" / f"{name}.json").read_text())["runs"]
    assert {"default", "custom"} <= set(runs)
    for run in runs.values():
        flags = [f"--{key.replace('_', '-')} {value}" for key, value in run["params"].items()]
        result = cli("winnow train", train, "--test", test, "--model m.json --json", *flags).json
        assert result["weight_sums"] == close(run["row_sums"])
        assert result["train_accuracy"] == run["train_accuracy"]
        assert result["test_accuracy"] == run["test_accuracy"]
        assert result["features"] == run["n_features"]
        assert_matches(Model.load("m.json"), read_svmlight(test), run)


def test_dense_digits_leave_out_the_columns_never_seen(shared):
    run = json.loads((shared / "winnow" / "digits.json").read_text())["runs"]["default"]
    X, y = load_digits(return_X_y=True)
    winnow = BalancedWinnow().fit(X[:1200], y[:1200])
    assert winnow.predict(X[1200:]).astype(str).tolist() == run["test_predictions"]
    sums = winnow.coef_.sum(axis=1) + winnow.intercept_
    assert dict(zip(winnow.classes_.astype(str), sums, strict=True)) == close(run["row_sums"])


def test_normal_edge_cases(shared):
    cases = json.loads((shared / "winnow" / "edge_cases.json").read_text())
    normal = [case for case in cases.values() if case["kind"] == "normal"]
    assert len(normal) == 7
    for case in normal:
        Path("train").write_text(case["train"])
        Path("test").write_text(case["test"])
        assert_matches(Model.train(read_svmlight("train"), **case["params"]), read_svmlight("test"), case)


def test_tokens(shared):
    path = shared / "winnow" / "text.train.txt"
    data = parse_text(Decoder().lines(path), path, Tokeniser())
    counts = {
        name: {word: count for word, count in zip(data.features, row, strict=True) if count}
        for name, row in zip(data.names, data.matrix.toarray(), strict=True)
    }
    assert counts == json.loads((shared / "winnow" / "text.tokens.json").read_text(encoding="utf-8"))


def test_mallets_layout_to_the_last_digit(shared, cli):
    cli("winnow train", shared / "winnow" / "text.train.txt", "--model m.json")
    done = cli("winnow classify m.json", shared / "winnow" / "text.classify.txt", "--layout mallet")
    assert done.out == (shared / "winnow" / "text.expected.tsv").read_text()
