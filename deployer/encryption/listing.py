"""Finds data among a source's code. In an object file it would look like instructions."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from deployer.compiler import toolchain
from deployer.errors import BuildError

_AS_TEXT = ("-Xclangas", "-filetype", "-Xclangas", "asm")
_BYTES = re.compile(r"\.(byte|ascii|asciz|long|quad|zero|fill|[su]leb128)\b")
_NAME = re.compile(r'"[^"]+"|[\w.$]+')
_IS_NO_USE = re.compile(r"(j\w+|\.type|\.size|\.local)\s|(call|br)\s+#")


def refuse_data_in_code(source: Path, folder: Path, flags: Sequence[str]) -> None:
    """`.word` may stand for an instruction, unless it is where data would be: after a call, or at
    a label that is no function and is used for more than jumps."""
    as_text = _AS_TEXT if source.suffix in (".S", ".s") else ("-S", "-fno-verbose-asm")
    listing = toolchain.compile_file(source, folder / "listing.s", *flags, *as_text, quiet=True)
    text = listing.read_text(errors="replace")
    lines = [line.strip() for line in text.splitlines() if line.strip()[:1] not in ("", ";")]
    functions = set(re.findall(r"\.type\s+(.+),\s*@function", text))
    uses = (line for line in lines if not line.endswith(":") and not _IS_NO_USE.match(line))
    used = {name for line in uses for name in _NAME.findall(line.split(maxsplit=1)[-1])}
    labels: list[str] = []
    named, after_call = "the start", False
    for line in _code_lines(lines):
        if line.endswith(":"):
            labels.append(line[:-1])
            named = named if line.startswith(".L") else f"'{line[:-1]}'"
        elif not line.startswith(".") or line.startswith(".short") or _BYTES.match(line):
            is_pointed_at = used.intersection(labels) and not functions.intersection(labels)
            if _BYTES.match(line) or (line.startswith(".") and (after_call or is_pointed_at)):
                raise BuildError(
                    f"cannot encrypt {source}: it has data among its code, after {named}.\n"
                    "Put data in .rodata. If it is an instruction, give it a label, and declare "
                    "that with `.type NAME, @function`."
                )
            labels, after_call = [], line.startswith("call")
        after_call &= not functions.intersection(labels)


def _code_lines(lines: Sequence[str]) -> Iterator[str]:
    executable, current = {".text"}, ".text"
    for line in lines:
        if line in (".text", ".data", ".bss"):
            current = line
        elif section := re.match(r'\.section\s+("[^"]+"|[^,\s]+)(?:,"(\w*)")?', line):
            current = section[1]
            is_vector = current.startswith("__interrupt_vector_")
            if current.startswith(".text") or ("x" in (section[2] or "") and not is_vector):
                executable.add(current)
        elif current in executable:
            yield line
