"""The checkpoint library on the RTL, with the power cut in each cycle that matters."""

import random
import struct

import pytest

from tests.support.checkpoints import (
    REFUSALS,
    RESTORES,
    SELECTOR,
    counts,
    kept,
    renew,
    set_kept,
)
from tests.support.stepper import (
    BUILDS,
    KEYED,
    RESUMED,
    SAVED,
    STEPPER,
    USED,
    Boot,
    program,
    rewrite,
    step_to,
    stepper,
)


@pytest.fixture
def node(checkpoint_chip):
    return checkpoint_chip


@pytest.mark.parametrize("build", BUILDS)
def test_a_cut_in_the_first_boot_leaves_no_checkpoint_or_the_first(node, build):
    renew(node, program(STEPPER, build))
    first = Boot(node, 0)
    assert len(first.writes) > 30
    for cycle in first.cycles():
        first.rewind()
        first.cut_at(cycle)
        done = cycle >= first.flip(SELECTOR)
        assert counts(node) == (done, 0, 0)
        assert step_to(node, 0) == (RESUMED if done else SAVED, 0), cycle


@pytest.mark.parametrize("build", BUILDS)
def test_a_cut_in_restore_or_refresh_leaves_the_old_or_the_new_checkpoint(node, build):
    stepper(node, build, 2)
    third = Boot(node, 3)
    assert len(third.writes) > 30
    for cycle in third.cycles():
        third.rewind()
        third.cut_at(cycle)
        saved, restored = cycle >= third.flip(SELECTOR), cycle >= third.flip(RESTORES + 8)
        assert counts(node) == (3 + saved, restored, 0)
        assert step_to(node, 0) == (RESUMED, 2 + saved), cycle


@pytest.mark.parametrize("build", KEYED)
@pytest.mark.parametrize("step", [0, 2])
def test_two_cuts_in_a_row_leave_the_old_or_the_new_checkpoint(node, build, step):
    stepper(node, build, 1) if step else renew(node, program(STEPPER, build))
    twice, generator = Boot(node, step), random.Random(step)
    cycles, flip = twice.cycles(), twice.flip(SELECTOR)
    pairs = [(a, b) for a in (flip - 1, flip) for b in (flip - 1, flip)]
    for pair in pairs + [generator.choices(cycles, k=2) for _ in range(20)]:
        twice.rewind()
        for cycle in pair:
            twice.cut_at(cycle)
        saved = max(pair) >= flip
        expected = (RESUMED, 1 + saved) if step else (RESUMED if saved else SAVED, 0)
        assert step_to(node, 0) == expected, pair
        assert counts(node)[2] == 0


@pytest.mark.parametrize("offset", [RESTORES, REFUSALS])
def test_a_count_never_goes_back_when_a_cut_tears_its_carry(node, offset):
    stepper(node, "aes", 0)
    memory = bytearray(kept(node))
    memory[offset : offset + 4] = struct.pack("<I", 0x00FF_FFFF)
    set_kept(node, memory)
    if offset == REFUSALS:
        rewrite(node, [bytes(USED)] * 2)
    counting = Boot(node, 0)
    found = set()
    for cycle in counting.cycles():
        counting.rewind()
        counting.cut_at(cycle)
        found.add(max(counts(node)))
    assert found == {0x00FF_FFFF, 0x0100_0000}


@pytest.mark.parametrize("build", KEYED)
def test_a_cut_in_starting_over_leaves_a_refusal_or_the_new_checkpoint(node, build):
    stepper(node, build, 2)
    rewrite(node, [bytes(USED)] * 2)
    node.set_gpio(1)
    over = Boot(node, 0)
    assert len(over.writes) > 30
    for cycle in over.cycles():
        over.rewind()
        node.set_gpio(1)
        over.cut_at(cycle)
        saved, counted = cycle >= over.flip(SELECTOR), cycle >= over.flip(REFUSALS + 8)
        assert counts(node) == (3 + saved, 0, counted)
        node.set_gpio(0)
        assert step_to(node, 0) == ((RESUMED, 0) if saved else None), cycle
