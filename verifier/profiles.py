"""What the verifier knows of each kind of chip. It never asks a node."""

from dataclasses import dataclass

from verifier.crypto import suites
from verifier.crypto.keys import Mac

RAM = range(0x0200, 0x7000)
PROGRAM_MEMORY = range(0xB000, 0x10000)
# Those that a driver can own
PERIPHERALS = {
    "GPIO": range(0x0020, 0x0030),
    "SENSOR": range(0x0040, 0x0050),
    "TIMER": range(0x0160, 0x0170),
}
MEMORY_MAP = {
    "peripherals": range(0x0000, RAM.start),
    "RAM": RAM,
    "non-volatile data": range(0x7000, 0x9000),
    "program memory": PROGRAM_MEMORY,
}
_ROM_REGIONS = {"attestation ROM": range(0x9000, 0xA000), "guarded areas": range(0xA000, 0xB000)}


@dataclass(frozen=True)
class Profile:
    ram: range
    mac: Mac | None  # the suite of its protected modules, if it has them
    has_rom: bool = False  # which attests its firmware
    has_checkpoints: bool = False
    has_processes: bool = False  # it is no chip of ours, but runs HYDRA's attester on seL4
    is_encrypted: bool = False  # its program memory holds ciphertext

    @property
    def regions(self) -> list[tuple[str, range]]:
        if self.has_processes:  # each has an address space of its own
            return []
        regions = MEMORY_MAP | (_ROM_REGIONS if self.has_rom else {})
        return sorted(regions.items(), key=lambda region: region[1].start)


DEFAULT_PROFILE = "standard"
PROFILES = {
    "core": Profile(RAM, None),
    "sancus": Profile(RAM, suites.spongent_mac),
    "standard": Profile(RAM, suites.ascon_mac, has_rom=True, has_checkpoints=True),
    "encrypted": Profile(RAM, None, has_rom=True, is_encrypted=True),
    "hydra": Profile(range(0), None, has_processes=True),
}
