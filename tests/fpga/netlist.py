"""Runs a synthesised netlist, with the block RAM contents of a bitstream."""

import contextlib
import functools
import json
import os
import subprocess
import tempfile
import tty
from pathlib import Path

from cosim.cache import cached, content_hash
from deployer.fpga import tools
from tests.fpga.cells import Circuit
from tests.fuzz.native import compiler

HERE = Path(__file__).parent


@functools.cache
def unpack(bitstream):
    """By Project Trellis, which checks every CRC: the logic as text, and each block RAM's rows."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "in.bit").write_bytes(bitstream)
        tools.run("ecpunpack", ["in.bit", "out.txt"], Path(scratch))
        logic, *blocks = Path(scratch, "out.txt").read_text().split(".bram_init ")
    return logic, {int(block.split()[0]): block.split()[1:2049] for block in blocks}


def top_of(netlist):
    return json.loads(netlist.read_text())["modules"]["top"]


def block_rams(top):
    return [cell for cell in top["cells"].values() if cell["type"] == "DP16KD"]


def initial_rows(cell):
    """Each INITVAL has 16 groups of 20 bits, and each group two rows."""
    values = (cell["parameters"][f"INITVAL_{n:02X}"].replace("x", "0") for n in range(64))
    groups = [int(value, 2) >> 20 * group for value in values for group in range(16)]
    return [f"{group >> shift & 0x1FF:03x}" for group in groups for shift in (0, 9)]


def simulator():
    def build(folder):
        subprocess.run([compiler(), "-O2", HERE / "board.c", "-o", folder / "board"], check=True)

    digest = content_hash([HERE / "board.c", HERE / "circuit.h"])
    return cached(f"fpga/simulator-{digest}", build) / "board"


def contents_in(bitstream, template, netlist):
    """Each block RAM's rows. Its place in a bitstream is where `template` has its placeholder."""
    places = {tuple(rows): place for place, rows in unpack(template)[1].items()}
    blocks = unpack(bitstream)[1]
    return [blocks[places[tuple(initial_rows(cell))]] for cell in block_rams(top_of(netlist))]


@contextlib.contextmanager
def powered_on(netlist, contents, folder):
    """Yields the link."""
    circuit = Circuit(top_of(netlist))
    (folder / "circuit").write_text(" ".join(map(str, circuit.numbers(contents))))
    pins = (str(circuit.ports[name][0]) for name in ("reset_ni", "uart_rx_i", "uart_tx_o"))
    near, far = os.openpty()
    tty.setraw(far)
    command = [simulator(), folder / "circuit", *pins]
    with subprocess.Popen(command, stdin=near, stdout=near) as process:
        try:
            yield f"serial://{os.ttyname(far)}"
        finally:
            process.kill()
            os.close(near)
            os.close(far)
