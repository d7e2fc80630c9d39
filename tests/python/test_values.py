"""Any object's way to C++ and back."""

import collections
import dataclasses
import types

import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from quadriga._native import core
from quadriga._values import decode, encode

Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass(frozen=True, slots=True)
class Rule:
    part: object


ATOMS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(st.characters(), max_size=3),
    st.binary(max_size=2),
)
TENSORS = st.lists(st.integers(0, 3), max_size=3).map(
    lambda shape: torch.arange(torch.Size(shape).numel()).view(shape)
)


def containers(parts):
    lists = st.lists(parts, max_size=3)
    dicts = st.dictionaries(st.sampled_from(["b", "a", "", "0", "items", 1]), parts, max_size=3)
    return st.one_of(
        lists,
        lists.map(tuple),
        dicts,
        dicts.map(collections.OrderedDict),
        st.builds(Pair, parts, parts),
        st.builds(Rule, parts),
        st.builds(types.SimpleNamespace, name=ATOMS, part=parts),
    )


VALUES = st.recursive(ATOMS | TENSORS, containers, max_leaves=12)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(VALUES, st.integers(1, 3))
def test_splitting_and_joining_gives_any_object_back(value, examples):
    assert repr(decode(core.split_and_join(encode(value), examples))) == repr(value)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(VALUES)
def test_every_tensor_is_reached_and_the_original_is_left(value):
    before = repr(value)
    moved = decode(encode(value), lambda _: "moved")
    assert repr(moved).count("moved") == before.count("tensor(")
    assert repr(value) == before


def test_an_object_without_tensors_is_the_very_same_and_cycles_end():
    grammar = types.SimpleNamespace(rules=["a", "b"])
    grammar.itself = grammar
    record = types.SimpleNamespace(grammar=grammar, weights=torch.zeros(1))
    record.owner = record
    moved = decode(encode([record]), lambda tensor: tensor + 1)[0]
    assert moved.grammar is grammar
    assert (moved.weights.item(), record.weights.item()) == (1, 0)
