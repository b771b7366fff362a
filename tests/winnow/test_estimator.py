"""scikit-learn's conventions."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from arena.errors import InputError
from arena.winnow import BalancedWinnow


@pytest.mark.filterwarnings("ignore:Estimator BalancedWinnow does not inherit")
def test_scikit_learns_own_checks():
    results = check_estimator(BalancedWinnow(), on_fail=None, on_skip=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_grid_search_over_a_pipeline():
    texts, labels = ["wind and tide", "eggs and flour", "tide turns", "flour rises"] * 3, ["sea", "oven"] * 6
    pipeline = make_pipeline(CountVectorizer(), BalancedWinnow())
    search = GridSearchCV(pipeline, {"balancedwinnow__max_iterations": [0, 5]}, cv=2).fit(texts, labels)
    assert search.best_params_ == {"balancedwinnow__max_iterations": 5}
    assert pickle.loads(pickle.dumps(search)).predict(["more flour", "high tide"]).tolist() == ["oven", "sea"]


def test_metadata_routing():
    texts, labels = ["wind and tide", "eggs and flour"] * 4, ["sea", "oven"] * 4
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(CountVectorizer(), BalancedWinnow()).fit(texts, labels)
        assert pipeline.score(texts, labels) == 1
        with pytest.raises(ValueError, match="set_score_request"):
            pipeline.score(texts, labels, sample_weight=np.ones(8))
        pipeline[-1].set_score_request(sample_weight=True)
        assert pipeline.score(texts[:2], ["sea", "sea"], sample_weight=[3, 1]) == 0.75
        search = GridSearchCV(pipeline, {"balancedwinnow__max_iterations": [0]}, cv=2)
        assert search.fit(texts, labels, sample_weight=np.array([3, 1] * 4)).best_score_ == 0.75


def test_works_without_scikit_learn():
    program = (
        "import sys; sys.modules['sklearn'] = None; from arena.winnow import BalancedWinnow;"
        "print(BalancedWinnow().fit([[1, 0], [0, 1]], [7, 3]).predict([[0, 2]]))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[3]\n"


def test_classes_are_sorted_while_ties_follow_the_stored_order():
    fitted = BalancedWinnow(max_iterations=0).fit(np.eye(3), [30, 4, 10])
    assert (fitted.classes_.tolist(), fitted.predict([[1, 1, 1]]).tolist()) == ([4, 10, 30], [30])
    declared = BalancedWinnow(delta=0).partial_fit([[1]], ["z"], classes=["z", "a"])
    assert (declared.classes_.tolist(), declared.predict([[1]]).tolist()) == (["a", "z"], ["z"])


def test_a_refused_partial_fit_changes_nothing():
    winnow = BalancedWinnow()
    with pytest.raises(InputError, match="classes="):
        winnow.partial_fit([[1]], ["a"])
    before = winnow.partial_fit([[1]], ["a"], classes=["a", "b"]).weights_.copy()
    with pytest.raises(InputError, match="'c' is not among"):
        winnow.partial_fit([[1], [1]], ["b", "c"])
    with pytest.raises(InputError, match="differs"):
        winnow.partial_fit([[1]], ["b"], classes=["a", "b", "c"])
    assert np.array_equal(winnow.weights_, before)


def test_pandas():
    X = pd.DataFrame({"sun": [2, 0], "rain": [False, True]}, index=[9, 4]).convert_dtypes()
    y = pd.Series(["dry", "wet"], index=[9, 4], dtype="category")
    winnow = BalancedWinnow().fit(X, y)
    assert winnow.predict(X).tolist() == ["dry", "wet"]
    with pytest.raises(InputError, match="'rain' where training had 'sun'"):
        winnow.predict(X[["rain", "sun"]])
    with pytest.raises(InputError, match="table of numbers"):
        winnow.predict(X.assign(sun=["much", "none"]))
    X.loc[4, "sun"] = pd.NA
    with pytest.raises(InputError, match="row 1, feature 'sun'"):
        winnow.predict(X)


@pytest.mark.parametrize("y", [["a", None], ["a", np.nan], ["a", pd.NA], [1, np.nan], [1, 0.5], ["a", 1]])
def test_bad_labels_are_named(y):
    with pytest.raises(InputError, match=r"y\[1\]|row 1"):
        BalancedWinnow().fit([[1], [1]], y)


def test_size_limits():
    with pytest.raises(InputError, match="limit is 10,000"):
        BalancedWinnow().fit(np.ones((10_001, 1)), np.arange(10_001))
    with pytest.raises(InputError, match="limit is 100,000,000"):
        BalancedWinnow().fit(csr_array((2, 10**10)), [0, 1])
