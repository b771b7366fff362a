"""Bad arguments to the Python API get an InputError that names them."""

import math
import os
import subprocess
import sys

import attrs
import numpy as np
import pytest

import arena
from arena.winnow.model import Model

GAME = {"masters": "fpl", "adversaries": "chaser"}
NEVER_RIGHT = [math.nan, -1, 10**400, b"5", object(), [None], {5}, 1j]
TABLES = [[[5, 6]], np.ones((2, 2))]
WRONG = {
    "rounds": [[5, 6], True, "5", 2.5, ()],
    "replicas": [None, [5], True, "5"],
    "seed": [None, [5], True, "5", 2**64],
    "gradient": [None, "no", 2],
    "deadline": [[1, 2], True, "1", math.inf],
    "latency": [True, "1", [1, "1"]],
    "delay": [None, True, "1", [1], [1, 2, 3], [0, 0.5]],
    "deltas": [None, True, "0.1"],
    "variance_budget": [[1, 2], True, "1"],
    "error_rate": [None, [0.1], "0.1"],
    "sweep": [None, [1], "rounds", {1: [2]}],
    "trace": [None, True, "5", 1.5],
    "question": [5, ["why"]],
    "masters": [None, True, 5],
    "adversaries": [None, True, 5],
    "experts": [True, 2.5, [2, 3]],
    "curve_points": [0, True, "many"],
    "loss": [True, 5],
    "decisions": [True, 5],
}


@pytest.mark.parametrize("field", attrs.fields_dict(arena.Scenario))
def test_every_field_of_a_scenario_is_checked(field):
    for value in WRONG.get(field, []) + NEVER_RIGHT + ([] if field == "adversaries" else TABLES):
        with pytest.raises(arena.InputError, match="master" if field == "players" else field[:6]):
            arena.Scenario(**GAME | {field: value})


def test_a_scenario_takes_no_positional_argument():
    with pytest.raises(arena.InputError, match="Name each field"):
        arena.Scenario("fpl", "chaser")


def test_numbers_may_come_from_numpy():
    numbers = {"rounds": 5.0, "experts": np.float32(3), "trace": np.int64(2), "delay": np.arange(2), "replicas": 2}
    result = arena.run(**GAME, **numbers, seed=np.uint64(2**64 - 1), error_rate=np.float32(0.25), gradient=np.False_)
    assert result.summary["matches"][0]["rounds"] == 5


X, Y = [[1, 0], [0, 1]], ["a", "b"]


@pytest.mark.parametrize("parameter", ["epsilon", "delta", "max_iterations", "cooling_rate"])
def test_winnows_parameters(parameter):
    for value in [None, True, "1", *NEVER_RIGHT]:
        with pytest.raises(arena.InputError, match=parameter):
            arena.BalancedWinnow(**{parameter: value}).fit(X, Y)


def test_winnows_data():
    fitted = arena.BalancedWinnow().fit(X, Y)
    calls = [
        lambda value: arena.BalancedWinnow().fit(value, Y),
        lambda value: arena.BalancedWinnow().fit(X, value),
        lambda value: arena.BalancedWinnow().partial_fit(X, Y, classes=value),
        lambda value: fitted.score(X, Y, sample_weight=value),
        fitted.predict,
        Model.load,
        arena.read_svmlight,
    ]
    for call in calls:
        for value in ["ab", {"a": 1}, [[1], [1, 2]], [{}, {}], [], *NEVER_RIGHT[:5], [None], {5}]:
            with pytest.raises(arena.InputError):
                call(value)


def test_numba_without_its_compiler_gets_one_message():
    words = [sys.executable, "-m", "arena", "run", "--master", "fpl", "--adversary", "chaser"]
    done = subprocess.run(words, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), "NUMBA_DISABLE_JIT" in done.stderr) == (2, 1, True)
