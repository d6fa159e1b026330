"""What a chip with the attestation ROM is made with: the ROM's code, and the derived keys."""

import hmac
from pathlib import Path

from cosim.cache import shipped_folder
from cosim.chip import CHECKPOINT_KEY, CODE_KEY_SIZE, DEFAULT_ROM_OPTION, ROM, ROM_OPTIONS
from cosim.errors import SimulationError

KEY_PURPOSES = (b"semo rom", b"semo rom-request")


def image_path(option: str) -> Path:
    if option not in ROM_OPTIONS:
        raise SimulationError(f"unknown ROM option {option!r}; choose {' or '.join(ROM_OPTIONS)}")
    return shipped_folder(__file__, "hw") / "rom" / f"{option}.hex"


def code(option: str = DEFAULT_ROM_OPTION) -> bytes:
    """All of the ROM. Its unused words are zero, an undefined opcode."""
    content, offset = bytearray(len(ROM)), 0
    for line in image_path(option).read_text().splitlines():
        for word in line.partition("//")[0].split():
            if word.startswith("@"):
                offset = 2 * int(word[1:], 16)
            else:
                content[offset : offset + 2] = int(word, 16).to_bytes(2, "little")
                offset += 2
    return bytes(content)


def keys(node_key: bytes) -> bytes:
    return b"".join(hmac.digest(node_key, purpose, "sha256") for purpose in KEY_PURPOSES)


def checkpoint_key(node_key: bytes) -> bytes:
    return hmac.digest(node_key, b"semo checkpoint", "sha256")[: len(CHECKPOINT_KEY)]


def code_key(node_key: bytes) -> bytes:
    return hmac.digest(node_key, b"semo code", "sha256")[:CODE_KEY_SIZE]
