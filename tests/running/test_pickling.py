"""A block's state, pickled beside the constants that it refers to."""

import collections
import dataclasses
import enum
import random
import threading

import attrs
import numpy as np
import pytest
from hypothesis import given, strategies as st

from arena.running.pickling import StatePickles, Unsavable


def through_bytes(state, constants=()):
    return StatePickles(constants).loads(StatePickles(constants).dumps(state))


def script():
    """A function, with the code and the sentinel that it reaches, all made anew and none of it importable."""

    @dataclasses.dataclass
    class Memory:
        part: object

    @attrs.frozen
    class Slotted:
        part: object

    pair = collections.namedtuple("Pair", "first second")
    phase = enum.Enum("Phase", "EARLY LATE")
    sentinel = object()

    def init():
        return [Memory(1), Slotted(2), pair(3, 4), phase.LATE, sentinel]

    return init


def test_a_state_comes_back_in_the_loaders_own_classes():
    saver, loader = script(), script()
    assert saver() != loader()
    assert StatePickles([loader]).loads(StatePickles([saver]).dumps(saver())) == loader()


def test_classes_of_one_name_in_two_scripts_are_kept_apart():
    savers, loaders = [script(), script()], [script(), script()]
    saved = StatePickles(savers).dumps([init() for init in savers[::-1]])
    assert StatePickles(loaders).loads(saved) == [init() for init in loaders[::-1]]


def test_a_constant_is_not_copied_even_beside_one_that_cannot_be_pickled():
    table, lock, init = np.zeros(10**5), threading.Lock(), script()
    constants = [(table, lock), init]
    assert len(StatePickles(constants).dumps([table[1:], lock])) < 1000
    view, same_lock, state = through_bytes([table[1:], lock, init()], constants)
    assert (view.base is table, same_lock is lock, state) == (True, True, init())


def test_generators_of_random_numbers_go_on():
    for generator in (random.Random(1), np.random.default_rng(1), np.random.RandomState(1)):
        generator.random()
        assert through_bytes(generator).random() == generator.random()


@given(st.sampled_from("CF"), st.slices(3), st.slices(4), st.booleans())
def test_two_views_of_one_array_still_share_it_and_keep_their_layout(order, rows, columns, transposed):
    def views(table):
        part = table[rows, columns]
        return [part.T if transposed else part, table[::-1]]

    table = np.arange(12.0).reshape(3, 4).copy(order)
    before, after = views(table), through_bytes(views(table))
    for part, _ in (before, after):
        part += 100
    assert all(np.array_equal(*pair) for pair in zip(before, after, strict=True))
    assert before[0].strides == after[0].strides


@pytest.mark.parametrize(
    "state", [lambda: 0, {1}, np.array([None, None])[1:], (each for each in ()), type("Local", (), {})()]
)
def test_what_is_more_than_data_is_refused(state):
    with pytest.raises(Unsavable):
        through_bytes({"deep": [state]})
