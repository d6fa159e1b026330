"""Finds a jump to a sum, by following its target back through registers and the stack."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from deployer.encryption.code import Code
from deployer.encryption.instructions import (
    ARITHMETIC,
    CALL,
    MOV,
    PC,
    PUSH,
    SP,
    SR,
    Instruction,
    Mode,
    Operand,
)

_CALLEE_SAVED = range(4, 11)
_MAX_PLACES = 64  # at one instruction; a loop that pops would give ever more


class _Place(NamedTuple):
    register: int
    offset: int | None = None  # from the stack pointer
    is_return_address: bool = False  # so that no callee or pointer is meant to write it


def computed_jump(code: Code) -> Instruction | None:
    """Within one function. An argument, or a word from other memory, is taken as it comes."""
    predecessors = _predecessors(code)
    seen = defaultdict[int, set[_Place]](set)
    for jump in code.instructions:
        pending = [(jump, target)] if (target := _target(jump)) else []
        while pending:
            instruction, place = pending.pop()
            if place in seen[instruction.at] or len(seen[instruction.at]) == _MAX_PLACES:
                continue
            seen[instruction.at].add(place)
            for before in predecessors[instruction.at]:
                if _computes(before, place):
                    return jump
                pending += [(before, origin) for origin in _origin(before, place)]
    return None


def _predecessors(code: Code) -> dict[int, list[Instruction]]:
    found = defaultdict(list)
    for instruction in code.instructions:
        for at in code.successors(instruction):
            found[at].append(instruction)
    return found


def _target(jump: Instruction) -> _Place | None:
    if jump.is_reti:
        return _Place(SP, 2, is_return_address=True)
    if jump.is_ret:
        return _Place(SP, 0, is_return_address=True)
    return _place(jump, jump.source) if jump.goes_to_source else None


def _place(instruction: Instruction, operand: Operand | None) -> _Place | None:
    if operand and operand.mode is Mode.REGISTER and operand.register != SP:
        return _Place(operand.register)
    offset = instruction.stack_offset(operand)
    return None if offset is None else _Place(SP, offset)


def _writes(instruction: Instruction, place: _Place) -> bool:
    if instruction.opcode == PUSH:
        return place.offset == 0
    written = _place(instruction, instruction.written)
    return written is not None and written[:2] == place[:2]


def _computes(instruction: Instruction, place: _Place) -> bool:
    if _writes(instruction, place):
        return instruction.opcode in ARITHMETIC
    return place.offset is None and instruction.source == Operand(place.register, Mode.INCREMENT)


def _origin(instruction: Instruction, place: _Place) -> Iterator[_Place]:
    """Where the word was before the instruction, if that is known."""
    if _writes(instruction, place):
        if instruction.opcode in (MOV, PUSH) and (
            source := _place(instruction, instruction.source)
        ):
            yield source
    elif place.offset is None:
        if instruction.opcode != CALL or place.register in _CALLEE_SAVED:
            yield place
    elif place.is_return_address or not _may_write_any_slot(instruction):
        change = instruction.stack_change
        if change is not None and place.offset + change >= 0:
            yield place._replace(offset=place.offset + change)


def _may_write_any_slot(instruction: Instruction) -> bool:
    written = instruction.written
    if written and written.mode is not Mode.REGISTER:
        return written.register not in (SP, SR, PC)  # through a pointer
    return instruction.opcode == CALL
