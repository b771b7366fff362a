import collections
import dataclasses
import enum
import random
from fractions import Fraction

import attrs
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.sparse import csr_array

from arena.runs.packing import Packer, Unpacker, Unsavable
from arena.runs.record import Record


@dataclasses.dataclass
class Plain:
    part: object


@attrs.frozen
class Slotted:
    part: object


Pair = collections.namedtuple("Pair", "first second")
Phase = enum.Enum("Phase", "EARLY LATE")
CODE = {cls.__qualname__: cls for cls in (Plain, Slotted, Pair, Phase)}


def through_bytes(value, **constants):
    constants |= CODE
    record = Record.from_bytes(Packer(constants).record(value).to_bytes())
    return Unpacker(record, constants).unpack(record.facts["graph"])


LEAVES = st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.text(), st.binary(), st.fractions())
VALUES = st.recursive(
    LEAVES,
    lambda part: st.one_of(
        st.lists(part),
        st.dictionaries(st.one_of(st.text(), st.integers()), part),
        st.builds(Pair, part, part),
        *(st.builds(kind, part) for kind in (Plain, Slotted)),
        *(st.builds(kind, st.lists(part)) for kind in (tuple, collections.deque)),
    ),
)


@given(VALUES)
def test_plain_values_come_back(value):
    assert repr(through_bytes(value)) == repr(value)


def test_other_kinds_of_state_come_back():
    counts = collections.defaultdict(
        list, a=[Phase.LATE, Fraction(1, 3), {"b"}, 1j, np.float32(2), np.int8(3), np.str_("é")]
    )
    state = [
        counts,
        collections.Counter("aab"),
        collections.deque([1], 4),
        np.exp,
        2**70,
        np.array(1.5),
        np.zeros((0, 2)),
    ]
    assert repr(through_bytes(state)) == repr(state)
    assert (through_bytes(csr_array(np.eye(2))).toarray() == np.eye(2)).all()
    for generator in (random.Random(1), np.random.default_rng(1), np.random.RandomState(1)):
        generator.random()
        assert through_bytes(generator).random() == generator.random()
    assert through_bytes(parent := np.random.default_rng(1)).spawn(1)[0].random() == parent.spawn(1)[0].random()


def test_what_was_shared_stays_shared():
    table, constant, ring = np.zeros((3, 4), order="F"), object(), []
    ring.append(ring)
    whole, again, column, kept, ring = through_bytes([table, table, table[::-1, 1], constant, ring], one=constant)
    column[0] = 7
    assert (whole is again, whole[2, 1], whole.flags.f_contiguous) == (True, 7, True)
    assert (kept is constant, ring[0] is ring) == (True, True)


@pytest.mark.parametrize(
    "state", [lambda: 0, {1}, np.zeros(2, "f8,f8")[1:], iter([]), type("Local", (), {})(), np.ma.zeros(2)]
)
def test_what_is_more_than_data_is_refused(state):
    with pytest.raises(Unsavable):
        through_bytes({"deep": [state]})
