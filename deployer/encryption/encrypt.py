"""From an encryptable ELF file to one for a single node."""

import io
import struct
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.construct.core import ConstructError
from elftools.elf.elffile import ELFFile

from cosim import Firmware, FirmwareError
from cosim.chip import PROGRAM
from deployer.encryption import blocks
from deployer.errors import BuildError
from verifier.crypto.keys import KEY_SIZE, NodeKey
from verifier.image.encryption import IMAGE_IV, Encryptable, scheme_of
from verifier.image.firmware import KnownGood

_NOT_ENCRYPTABLE = "it was not built with `semo firmware build --encryptable`"


def encrypt_firmware(file: bytes, key: bytes) -> bytes:
    """Encrypt the ELF file from `build_firmware(encryptable=True)` for the node with this key.

    Returns an ELF file, with new IVs each time. Raises BuildError.
    """
    if len(key) != KEY_SIZE:
        raise BuildError(f"a node key has {KEY_SIZE} bytes, not {len(key)}.")
    image = read_encryptable(file)
    memory, result = image.encrypted(NodeKey(key)), bytearray(file)
    elf: Any = ELFFile(io.BytesIO(file))
    for index, section in enumerate(elf.iter_sections()):
        offset, size, address = section["sh_offset"], section["sh_size"], section["sh_addr"]
        if section.name == blocks.SECTION:  # it would show the program's control flow
            result[offset : offset + size] = bytes(size)
            struct.pack_into("<I", result, elf["e_shoff"] + index * elf["e_shentsize"] + 20, 0)
        elif address in (PROGRAM.start, IMAGE_IV.start) and section["sh_type"] == "SHT_PROGBITS":
            result[offset : offset + size] = memory[address - PROGRAM.start :][:size]
    if _program_memory(bytes(result)) != memory:
        raise _refusal("its sections were changed after the build")
    return bytes(result)


def read_encryptable(file: bytes) -> Encryptable:
    memory = _program_memory(file)
    if scheme_of(memory):
        raise _refusal("it is encrypted already; each node's image is made from the plain one")
    if not file.startswith(b"\x7fELF"):
        raise _refusal("only the ELF file from `semo firmware build --encryptable` has its blocks")
    try:
        table = ELFFile(io.BytesIO(file)).get_section_by_name(blocks.SECTION)
        if table is None:
            raise _refusal(_NOT_ENCRYPTABLE)
        return blocks.unpack(table.data(), memory)
    except (ELFError, ConstructError) as error:
        raise _refusal(f"the ELF file is truncated or damaged ({error})") from error
    except blocks.BadBlocksError as error:
        raise _refusal(str(error)) from None


def _program_memory(file: bytes) -> bytes:
    try:
        return KnownGood.of(Firmware.parse(file).segments, ()).memory
    except FirmwareError as error:
        raise _refusal(str(error)) from None


def _refusal(cause: str) -> BuildError:
    return BuildError(f"this firmware cannot be encrypted: {cause}.")
