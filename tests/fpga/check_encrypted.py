"""The netlist of profile encrypted. Placing it takes minutes, and is left to benchmark `fpga`."""

import asyncio
import contextlib
import hashlib

import pytest

from deployer.cli.app import run
from deployer.firmware_files import shipped_host
from deployer.fpga import block_ram, design
from deployer.fpga.boards import Board
from tests.fpga import netlist
from tests.support.assembly import program_memory
from tests.support.rom import Request
from verifier.link import channel, host

KEY = hashlib.shake_128(b"on the board").digest(16)
HEADER = bytes.fromhex("f6000000 00000000 b2d00100")


@pytest.fixture(scope="module")
def cells():
    return design.cached_netlist(Board.named("ulx3s"), "encrypted")


def stand_in_bitstream(contents):
    """Only the commands that fill block RAM, in the order of the netlist's cells."""
    bits = ("".join(f"{int(row, 16):09b}" for row in rows) for rows in contents)
    blocks = (HEADER + int(block, 2).to_bytes(block_ram.BLOCK_SIZE) for block in bits)
    return b"".join(block + block_ram.crc16(block) for block in blocks)


def contents_of(stand_in):
    blocks = (
        f"{int.from_bytes(b[:-2]):0{block_ram.BLOCK_BITS}b}" for b in stand_in.split(HEADER)[1:]
    )
    return [[f"{int(b[at : at + 9], 2):03x}" for at in range(0, len(b), 9)] for b in blocks]


@pytest.fixture
def link(cells, tmp_path, monkeypatch, patient_link):
    """Of a board with the memories that `semo fpga build` fills in by default."""
    placeholders = map(netlist.initial_rows, netlist.block_rams(netlist.top_of(cells)))
    unplaced = design.Design(stand_in_bitstream(placeholders), 0, 0, 0, 0)
    monkeypatch.setattr(design, "cached_design", lambda *_: unplaced)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "n1.key").write_text(KEY.hex())
    command = "fpga build --board ulx3s --key-file n1.key --profile encrypted"
    assert run(command.split()) == 0
    with netlist.powered_on(
        cells, contents_of((tmp_path / "n1.bit").read_bytes()), tmp_path
    ) as url:
        yield url


def test_synthesis_keeps_the_zeros_that_the_ciphers_states_begin_with(cells):
    """Each load of a key steps from an entry that is never written."""
    named = netlist.top_of(cells)["cells"].items()
    states = [c for name, c in named if "u_trivium" in name and c["type"] == "TRELLIS_DPR16X4"]
    assert [cell["parameters"]["INITVAL"] for cell in states] == ["0" * 64] * (32 * 288 // 64)


def test_the_netlist_runs_the_encrypted_host_and_its_rom_measures_the_ciphertext(link):
    request = Request(1, 0xB000, 50, node_key=KEY)

    async def ask():
        with contextlib.closing(channel.Channel(link)) as line:
            return await host.Host(line).measure(request.tagged(), request.length)

    ciphertext = program_memory(shipped_host("encrypted", KEY))
    assert asyncio.run(ask()) == request.reply(0, ciphertext[:50])
