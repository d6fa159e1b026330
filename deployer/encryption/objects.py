"""A whole program as one relocatable file, whose code can be replaced."""

import io
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from elftools.elf.elffile import ELFFile

TEXT = ".text"
VECTOR_PREFIX = "__interrupt_vector_"
WORD_RELOCATION = 5

_EXECUTABLE = 4
_SYMBOL_SIZE, _ABSOLUTE = 16, 0xFFF1


@dataclass(frozen=True)
class Symbol:
    name: str
    section: str | None  # None for one that is absolute, or that the linker script defines
    value: int
    size: int
    type: str


@dataclass(frozen=True)
class Relocation:
    offset: int
    type: int
    symbol: int
    addend: int


class ObjectFile:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._elf = ELFFile(io.BytesIO(content))
        sections: list[Any] = list(self._elf.iter_sections())
        named = {section.name: section for section in sections}
        self.text: bytes = named[TEXT].data()
        self.symbols = [_symbol(row, sections) for row in named[".symtab"].iter_symbols()]
        self._symbol_rows: bytes = named[".symtab"].data()
        self._indices = {section.name: index for index, section in enumerate(sections)}
        self.executable = {s.name for s in sections if s["sh_flags"] & _EXECUTABLE and s["sh_size"]}
        # By the index of their table, since two sections may have one name
        self.relocations = {
            index: [
                Relocation(r["r_offset"], r["r_info_type"], r["r_info_sym"], r["r_addend"])
                for r in section.iter_relocations()
            ]
            for index, section in enumerate(sections)
            if section["sh_type"] == "SHT_RELA"
        }
        self.vector_relocations = [
            index
            for name, index in self._indices.items()
            if name.startswith(f".rela{VECTOR_PREFIX}")
        ]
        self.text_relocations = self._indices[f".rela{TEXT}"]
        self.text_symbol = self.symbols.index(Symbol("", TEXT, 0, 0, "STT_SECTION"))

    def target(self, relocation: Relocation) -> int | None:
        """The offset in the code that it refers to, if it refers to the code."""
        symbol = self.symbols[relocation.symbol]
        return symbol.value + relocation.addend if symbol.section == TEXT else None

    def place(self, offset: int) -> str:
        """A place in the code, as people name it."""
        before = [s for s in self.symbols if s.section == TEXT and s.name and s.value <= offset]
        symbol = max(before, key=lambda s: (s.value, s.type == "STT_FUNC"))
        return symbol.name + (f"+{offset - symbol.value:#x}" if offset > symbol.value else "")

    def rewritten(
        self,
        contents: Mapping[str, bytes],
        relocations: Mapping[int, Iterable[Relocation]],
        symbols: Mapping[int, range | None],
    ) -> bytes:
        """With these sections, relocations and places of symbols. None stands for no place."""
        rows = bytearray(self._symbol_rows)
        for index, span in symbols.items():
            fields = (0, 0) if span is None else (span.start, len(span))
            struct.pack_into("<II", rows, index * _SYMBOL_SIZE + 4, *fields)
            if span is None:
                struct.pack_into("<H", rows, index * _SYMBOL_SIZE + 14, _ABSOLUTE)
        replaced = {self._indices[name]: content for name, content in contents.items()}
        replaced[self._indices[".symtab"]] = bytes(rows)
        for index, table in relocations.items():
            replaced[index] = b"".join(
                struct.pack("<IIi", row.offset, row.symbol << 8 | row.type, row.addend)
                for row in table
            )
        file = bytearray(self._content)
        for index, content in replaced.items():
            file += bytes(-len(file) % 4)
            header = self._elf["e_shoff"] + index * self._elf["e_shentsize"]
            struct.pack_into("<II", file, header + 16, len(file), len(content))
            file += content
        return bytes(file)


def _symbol(row: Any, sections: Sequence[Any]) -> Symbol:
    index = row["st_shndx"]
    kind = row["st_info"]["type"]
    return Symbol(
        "" if kind == "STT_SECTION" else row.name,
        None if isinstance(index, str) else sections[index].name,
        row["st_value"],
        row["st_size"],
        kind,
    )
