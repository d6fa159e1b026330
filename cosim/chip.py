"""The chip's profiles and memories. hw/rtl/semo_chip_pkg.sv is the source of these numbers."""

from cosim.errors import SimulationError

PROFILES = {"core": 0, "sancus": 1, "standard": 2, "encrypted": 3}
DEFAULT_PROFILE = "standard"
KEY_SIZE = 16
CODE_KEY_SIZE = 10
DEFAULT_SLOTS = 4
MAX_SLOTS = 8

RAM = range(0x0200, 0x7000)
NV_DATA = range(0x7000, 0x9000)
PROGRAM = range(0xB000, 0x10000)
RESET_VECTOR = 0xFFFE

# By the name of their instance in the RTL
MEMORIES = {"u_ram": RAM, "u_nv_data": NV_DATA, "u_program": PROGRAM}


ROM_PROFILES = ("standard", "encrypted")  # those with the attestation ROM
DEFAULT_ROM_OPTION = "private-stack"
ROM_OPTIONS = (DEFAULT_ROM_OPTION, "erase", "double-hmac")

ROM = range(0x9000, 0xA000)
ROM_KEYS = range(0xA000, 0xA040)
ROM_BUFFER = range(0xA040, 0xA080)
ROM_COUNTER = range(0xA080, 0xA0A0)
ROM_STACK = range(0xA200, 0xA400)

# A probe reaches these too, but firmware cannot have bytes for them.
ROM_MEMORIES = {
    "g_rom.u_memories.u_code": ROM,
    "g_rom.u_memories.u_keys": ROM_KEYS,
    "g_rom.u_memories.u_buffer": ROM_BUFFER,
    "g_rom.u_memories.u_counter": ROM_COUNTER,
    "g_rom.u_memories.u_stack": ROM_STACK,
}

CHECKPOINT_PROFILES = ("standard",)  # those with tamper-free memory and AES
TAMPER_FREE = range(0xA400, 0xA500)
CHECKPOINT_KEY = range(0xA400, 0xA410)

# Neither a probe nor firmware files reach this.
TAMPER_FREE_MEMORIES = {"g_checkpoints.u_tamper_free.u_cells": TAMPER_FREE}


def _memories(profile: str | None) -> list[range]:
    present = MEMORIES | ROM_MEMORIES if profile in ROM_PROFILES else MEMORIES
    return sorted(present.values(), key=lambda memory: memory.start)


def first_outside_memory(address: int, length: int, profile: str | None = None) -> int | None:
    """The lowest of these addresses that no memory holds, if there is one.

    Without a profile, only the memories that every chip has count.
    """
    end = address + length
    for memory in _memories(profile):
        if address in memory:
            address = memory.stop
    return address if address < end else None


def require_memory(address: int, length: int, profile: str) -> None:
    if length < 0:
        raise SimulationError(f"a length cannot be negative, as {length} is")
    outside = first_outside_memory(address, length, profile)
    if outside in TAMPER_FREE and profile in CHECKPOINT_PROFILES:
        raise SimulationError(f"{outside:#06x} is tamper-free memory, which only the CPU reaches")
    if outside is not None:
        raise SimulationError(f"there is no memory at {outside:#06x}; {describe_memories(profile)}")


def require_ordinary(address: int, length: int) -> range:
    """The ordinary non-volatile memory that holds these addresses."""
    for memory in (NV_DATA, PROGRAM):
        if address in memory and 0 <= length <= memory.stop - address:
            return memory
    spans = " and ".join(f"{m.start:#06x}-{m.stop - 1:#06x}" for m in (NV_DATA, PROGRAM))
    raise SimulationError(
        f"while the power is off only ordinary non-volatile memory can be reached, at {spans}; "
        f"{length} bytes at {address:#06x} are not within it"
    )


def describe_memories(profile: str | None = None) -> str:
    spans = (f"{memory.start:#06x}-{memory.stop - 1:#06x}" for memory in _memories(profile))
    return "the memories are at " + ", ".join(spans)
