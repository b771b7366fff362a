"""SVMlight files as SVMlight, LIBSVM, scikit-learn and MALLET write them."""

import bz2
import gzip
import json
import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from arena import BalancedWinnow, InputError, read_svmlight
from arena.winnow.model import Model

FIXTURES = Path(__file__).parents[1] / "fixtures"
SIGNED = "+1 1:0.7 2:-1\n-1 1:-0.4 2:1\n+1 1:1 3:0.5\n-1 1:-1 3:0.5\n"


def saved(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


@st.composite
def rows(draw):
    label = draw(st.sampled_from(["1", "+1", "1.0", "1e0", "-1", "-1.00", "0", "-0", "2.", "10", "1e1", "0.5"]))
    query = draw(st.sampled_from(["", "qid:0", "qid:77"]))
    values = st.sampled_from(["1", "0", "+2", "-3", ".5", "4.", "-1.5E-3", "1e+2"])
    pairs = draw(st.dictionaries(st.integers(0, 8), values, max_size=4))
    spelling = draw(st.sampled_from(["{}:{}", "{:03}:{}", "+{}:{}"]))
    fields = [label, query, *(spelling.format(index, pairs[index]) for index in sorted(pairs))]
    ending = draw(st.sampled_from(["", " ", "\r", " # 9:9", "#x", "\n", "\n# 1 1:1"]))
    return draw(st.sampled_from([" ", "\t", "  "])).join(fields) + ending + "\n"


@settings(max_examples=100)
@given(st.lists(rows(), max_size=6))
def test_rows_equal_scikit_learns(lines):
    path = saved("rows", "".join(lines) + "1 2:1\n")
    X, y = load_svmlight_file(path)
    data = read_svmlight(path, split_signed=True)
    dense = X.toarray()
    assert data.matrix.toarray().tolist() == np.hstack([dense.clip(min=0), (-dense).clip(min=0)]).tolist()
    assert list(map(float, data.labels)) == y.tolist()
    assert len(set(data.labels)) == len(set(y))


@pytest.mark.parametrize("zero_based", [True, False])
def test_what_scikit_learn_writes(cli, zero_based):
    X, y = np.eye(3)[[0, 1, 2, 0]], np.array([2.0, -1, 0, 2])
    dump_svmlight_file(X, y, "rows", zero_based=zero_based, comment="made up", query_id=[5, 5, 6, 6])
    assert read_svmlight("rows").matrix.toarray().tolist() == X.tolist()
    result = cli("winnow train rows --json").json
    assert (result["labels"], result["features"], result["train_accuracy"]) == (["2", "-1", "0"], 3, 1)


def test_qid_is_no_feature(cli, shared):
    files = shared / "faults" / "files"
    result = cli("winnow train", files / "qid-train.svm", "--test", files / "qid-test.svm", "--json").json
    assert (result["features"], result["test_accuracy"]) == (2, 1)


def test_cost_and_sid_are_features_only_among_words(cli):
    saved("numbers", "1 cost:2.5 sid:1 1:1\n-1 qid:-4 2:1 cost:0.5\n")
    assert "costs are left out" in cli("winnow train numbers --model m").err
    assert Model.load("m").features == ["1", "2"]
    saved("words", "shop qid:1 cost:2 price:1\nband sid:1 7:1\n")
    assert cli("winnow train words --model m").status == 0
    assert Model.load("m").features == ["cost", "price", "sid", "7"]
    saved("new", "cost:1 8:1\nsid:1 8:1\n")
    assert cli("winnow classify m new --json").json["predictions"] == ["shop", "band"]


def test_labels_are_matched_across_files_as_numbers(cli):
    saved("train", "+1 1:1\n-1 2:1\n1.0 1:1\n007 3:1\n")
    saved("test", "1.0 01:1\n-1e0 2:1\n7 3:1\n")
    result = cli("winnow train train --test test --json").json
    assert (result["labels"], result["test_accuracy"]) == (["1", "-1", "007"], 1)
    assert "'3.1' and '3.10' are the same number" in cli("winnow train", saved("book", "3.1 1:1\n3.10 2:1\n")).err


def test_multi_label_rows_are_refused(cli, shared):
    for path in (shared / "faults" / "files" / "multilabel.svm", saved("words", "news,sport goal:1\nnews vote:1\n")):
        done = cli("winnow train", path)
        assert done.status == 2 and "line 1" in done.err and "multi-label" in done.err
        with pytest.raises(InputError, match="multi-label"):
            read_svmlight(path)


@given(st.data(), st.sampled_from([["0", "1", "2", "5"], ["sun", "rain", "hail", "3"], ["1", "2", "9", "4000000000"]]))
def test_two_files_are_aligned_whatever_features_each_has(data, names):
    row = st.tuples(st.sampled_from("ab"), st.lists(st.sampled_from(names), min_size=1, unique=True))
    parts = [data.draw(st.lists(row, min_size=1, max_size=4)) for _ in range(2)]
    files = ["".join(f"{label} {':1 '.join(found)}:1\n" for label, found in part) for part in parts]
    train, test = read_svmlight(saved("train", files[0])), read_svmlight(saved("test", files[1]))
    dense = [[[name in found for name in names] for _, found in part] for part in parts]
    expected = BalancedWinnow().fit(dense[0], train.labels).class_scores(dense[1])
    winnow = pickle.loads(pickle.dumps(BalancedWinnow().fit(train.matrix, train.labels)))
    assert winnow.class_scores(test.matrix) == pytest.approx(expected)
    assert winnow.class_scores(test.matrix[:1]) == pytest.approx(expected[:1])
    assert winnow.class_scores(read_svmlight("test", features=train.features).matrix.toarray()) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("names", [("1", "2"), ("sun", "rain")])
def test_the_order_of_first_appearance_does_not_reach_other_tools(names):
    train = read_svmlight(saved("train", "a {}:1\nb {}:1\n".format(*names)))
    test = read_svmlight(saved("test", "b {1}:1\na {0}:1\n".format(*names)))
    pipeline = make_pipeline(TfidfTransformer(), BalancedWinnow()).fit(train.matrix, train.labels)
    assert pipeline.score(test.matrix, test.labels) == 1


def test_names_follow_rows_and_not_columns():
    matrix = read_svmlight(saved("rows", "a x:1\nb y:1\n")).matrix
    assert all(part.features == ["x", "y"] for part in (matrix[[1]], matrix[:1, :], *train_test_split(matrix)))
    assert matrix[:, [1, 0]].features is None
    assert matrix.T.tocsr().__dict__.get("features") is None


def test_partial_fit_drops_no_feature_silently():
    first = read_svmlight(saved("first", "a x:1\nb y:1\n"))
    winnow = BalancedWinnow().partial_fit(first.matrix, first.labels, classes=["a", "b"])
    before = winnow.coef_
    winnow.partial_fit(read_svmlight(saved("second", "a y:1\n")).matrix, ["a"])
    assert (winnow.coef_ != before).any(axis=0).tolist() == [False, True]
    with pytest.raises(InputError, match="features="):
        winnow.partial_fit(read_svmlight(saved("third", "a y:1 z:1\n")).matrix, ["a"])


def test_signed_features_are_split_and_the_model_remembers(cli):
    saved("signed", SIGNED)
    assert "line 1: feature '2' is negative (-1). Train with --split-signed" in cli("winnow train signed").err
    saved("by-hand", "1 1:0.7 5:1\n-1 4:0.4 2:1\n1 1:1 3:0.5\n-1 4:1 3:0.5\n")
    expected = cli("winnow train by-hand --json").json["weight_sums"]
    result = cli("winnow train signed --split-signed --test signed --model m --json").json
    assert (result["weight_sums"], result["test_accuracy"]) == (pytest.approx(expected), 1)
    saved("new", "1:-2\n3:-1 2:-1\n1:2\n")
    for model in ("m", FIXTURES / "winnow-model-v2.json"):
        assert cli("winnow classify", model, "new --json").json["predictions"] == ["-1", "1", "1"]
    assert "above 1e+100 in size" in cli("winnow classify m", saved("huge", "1:-1e200\n")).err


def test_a_model_of_format_1_keeps_its_own_names(cli):
    content = json.loads((FIXTURES / "winnow-model-v1.json").read_text()) | {"tokeniser": None, "bias": [1, 1, 1]}
    content |= {"labels": ["1.0", "1", "a,b"], "features": ["01", "1", "qid"], "weights": (np.eye(3) + 1).tolist()}
    saved("m", json.dumps(content))
    saved("rows", "1.0 01:1\n1 1:1\na,b qid:1\n")
    assert cli("winnow classify m rows --labelled --json").json["test_accuracy"] == 1
    assert "--split-signed" in cli("winnow classify m", saved("signed", SIGNED)).err


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_packed_files(cli, suffix, module):
    packed, path = module.compress(b"1 1:1\n-1 2:1\n"), Path(f"rows.{suffix}")
    path.write_bytes(packed)
    assert read_svmlight(path).labels == ["1", "-1"]
    for damaged in (packed[:-9], packed[:12] + bytes(30), b"1 1:1\n"):
        path.write_bytes(damaged)
        done = cli("winnow train", path)
        assert (done.status, done.err.count("\n")) == (2, 1) and str(path) in done.err


@pytest.mark.parametrize("bad", [{"features": "ab"}, {"features": [1]}, {"features": ["a", "a"]}, {"encoding": None}])
def test_bad_arguments(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        read_svmlight(saved("rows", "1 1:1\n"), **bad)
