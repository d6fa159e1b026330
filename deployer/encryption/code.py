"""Finds a program's instructions, and every place where a jump can enter them."""

from deployer.encryption.instructions import CALL, Instruction, Mode, Operand
from deployer.encryption.objects import TEXT, ObjectFile, Relocation
from deployer.errors import BuildError

START = "_start"


class Code:
    """Offsets are those in the file's text. What no path reaches is left out."""

    def __init__(self, file: ObjectFile) -> None:
        self.file = file
        self.start = next(s.value for s in file.symbols if s.name == START)
        self.functions = {
            s.value for s in file.symbols if s.section == TEXT and s.type == "STT_FUNC"
        }
        self._relocations = {row.offset: row for row in file.relocations[file.text_relocations]}
        self.pointed_at = {self.start}  # entered from places that the code does not name
        for table, rows in file.relocations.items():
            if table != file.text_relocations:  # vectors, jump tables and function pointers
                self.pointed_at |= {t for row in rows if (t := file.target(row)) is not None}
        self.entries = set(self.pointed_at)
        vectors = (row for table in file.vector_relocations for row in file.relocations[table])
        self.handlers = {t for row in vectors if (t := file.target(row)) is not None}
        self.instructions = self._reachable()

    def relocation(self, instruction: Instruction, word: int | None) -> Relocation | None:
        return None if word is None else self._relocations.get(instruction.at + 2 * word)

    def address_in(self, instruction: Instruction, operand: Operand) -> int | None:
        """The place in the code that the operand's extension word names, if any."""
        relocation = self.relocation(instruction, operand.word)
        return self.file.target(relocation) if relocation else None

    def jump_target(self, instruction: Instruction) -> int:
        relocation = self.relocation(instruction, 0)
        target = self.file.target(relocation) if relocation else instruction.jump_target
        if target is None:
            raise self.error(instruction.at, "jumps out of the program's code.")
        return target

    def successors(self, instruction: Instruction) -> list[int]:
        """Those that the code names, stepping over calls. A function that never returns may just
        stop, so none is followed into the next."""
        goes_on = instruction.falls_through or instruction.opcode == CALL
        found = [instruction.end] if goes_on and instruction.end not in self.functions else []
        if instruction.condition is not None:
            found.append(self.jump_target(instruction))
        elif instruction.is_branch and (source := instruction.source):
            address = self.address_in(instruction, source)
            found += [address] if source.mode is Mode.IMMEDIATE and address is not None else []
        return found

    def error(self, at: int, what: str) -> BuildError:
        return BuildError(f"cannot encrypt {self.file.place(max(at, 0))}: it {what}")

    def _reachable(self) -> list[Instruction]:
        text, found = self.file.text, dict[int, Instruction]()
        pending = [(entry, entry) for entry in sorted(self.entries)]
        while pending:
            origin, at = pending.pop()
            if at % 2 or not 0 <= at < len(text):
                raise self.error(origin, "leads to an address where no instruction is.")
            if at in found:
                continue
            instruction = found[at] = Instruction.decode(text, at)
            targets = self._targets(instruction)
            self.entries.update(targets)
            if instruction.falls_through:
                targets.append(instruction.end)
            pending += [(at, target) for target in targets]
        for instruction in found.values():
            if any(at in found for at in range(instruction.at + 2, instruction.end, 2)):
                raise self.error(instruction.at, "is entered at one of its extension words.")
        return [found[at] for at in sorted(found)]

    def _targets(self, instruction: Instruction) -> list[int]:
        targets = [instruction.end] if instruction.opcode == CALL else []
        if instruction.condition is not None:
            targets.append(self.jump_target(instruction))
        for operand in (instruction.source, instruction.destination):
            address = self.address_in(instruction, operand) if operand else None
            if operand and address is not None:
                is_taken = operand.mode is Mode.IMMEDIATE or address in self.functions
                targets += [address] if is_taken else []
                self.pointed_at |= {address} if is_taken and not instruction.is_branch else set()
        return targets
