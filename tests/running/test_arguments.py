"""A bad argument gets one message that names it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import arena

GAME = {"masters": "ftl", "adversaries": "chaser", "rounds": 2, "replicas": 2}
FRAME = pd.DataFrame({"y": [1.0, 2.0], "a": [0.0, 1.0], "b": [3.0, 4.0]})


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: arena.Combiner().predict([1, 2]), "by name"),
        (lambda: arena.Combiner("ab").predict(None), "by name"),
        (lambda: arena.Combiner().predict({"a": 1}, key=[1]), "key"),
        (lambda: arena.Combiner().predict({"a": 1}, key=float("nan")), "key"),
        (lambda: arena.Combiner(3), "names"),
        (lambda: arena.Combiner([["a"]]), "names"),
        (lambda: arena.Combiner(range=5), "range"),
        (lambda: arena.Combiner(range=("a", "b")), "low"),
        (lambda: arena.Combiner(rounds="many"), "rounds"),
        (lambda: arena.Combiner(gradient="no"), "gradient"),
        (lambda: arena.Combiner(loss=None), "loss"),
        (lambda: arena.Combiner().save(None), "path"),
        (lambda: arena.Combiner.load(3), "path"),
        (lambda: arena.Combiner.from_json(None), "not a saved combiner"),
        (lambda: arena.Combiner.from_json("[" * 10**5), "not a saved combiner"),
        (lambda: arena.combine(FRAME, "y", switches=10**21), "switches"),
        (lambda: arena.combine(FRAME, "y", switches="two"), "switches"),
        (lambda: arena.combine(FRAME, "y", delay=10**21), "delay"),
        (lambda: arena.combine(FRAME, "y", use=3), "use"),
        (lambda: arena.combine(FRAME, "y", los="square"), "Did you mean 'loss'"),
        (lambda: arena.combine(FRAME, "y", dates=[1]), "dates"),
        (lambda: arena.combine(FRAME, "y", masters=[]), "master"),
        (lambda: arena.combine(FRAME, "y", out=3), "out"),
        (lambda: arena.run(workers="two", **GAME), "workers"),
        (lambda: arena.run(workers=1.5, **GAME), "workers"),
        (lambda: arena.run(cluster=8786, **GAME), "cluster"),
        (lambda: arena.run(out=3, **GAME), "out"),
        (lambda: arena.run(GAME), "scenario"),
        (
            lambda: arena.run(**GAME | {"adversaries": f"switching:switches={2**64}"}),
            "switches is 1844",
        ),
        (lambda: arena.run(**GAME | {"adversaries": "switching"}, sweep={"adversary.switches": [2**64]}), "switches"),
        (lambda: arena.run(**GAME, question="\udcff"), "question"),
        (lambda: arena.load(None), "path"),
        (lambda: arena.replay(3), "path"),
        (lambda: arena.resume("a\0b"), "path"),
    ],
)
def test_a_bad_argument_leaves_nothing_behind(call, named):
    with pytest.raises(arena.InputError, match=named):
        call()
    assert list(Path().iterdir()) == []


def test_bad_arguments_about_a_run():
    result = arena.run(**GAME)
    shared = [{"trust": "no"}, {"scenario": "study.py"}]
    for function, options in [
        *((arena.resume, each) for each in [*shared, {"replicas": [5]}, {"replicas": 2.5}, {"workers": "two"}]),
        *((arena.replay, each) for each in [*shared, {"replica": [0]}, {"replica": 0.5}, {"match": "first"}]),
    ]:
        with pytest.raises(arena.InputError, match=next(iter(options))):
            function(result, **options)


def test_numpys_numbers_and_a_series_are_accepted():
    result = arena.combine(FRAME, "y", switches=np.int64(1), range=np.array([0, 9]))
    assert arena.replay(result, replica=np.int64(0), match=np.int64(0))
    assert arena.Combiner(rounds=np.int64(5)).predict(FRAME.iloc[0][["a", "b"]]) == 1.5
