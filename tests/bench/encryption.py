"""What encrypted code costs in cycles, code size and LUTs, as in the paper's Table V."""

import io
import itertools
import statistics
from concurrent.futures import ThreadPoolExecutor

from elftools.elf.elffile import ELFFile

from cosim import Firmware, SimulatedNode
from deployer import build_firmware, encrypt_firmware
from tests.bench.area import added, area
from tests.bench.workloads import BRANCHY, WORKLOADS
from tests.support.programs import KEY
from tests.support.yosys import warm_up

SCHEMES, LEVELS = ("pc", "code", "both"), ("3", "z")
TARGETS = {"mean_slowdown": 1.24, "mean_size_overhead": 0.068, "added_lut": 1000}

# The paper's means: slowdown and size overhead. It did not measure the third scheme.
PAPER = {
    ("pc", "3"): (1.48, 0.068),
    ("pc", "z"): (2.23, 0.0712),
    ("code", "3"): (1.67, 0.255),
    ("code", "z"): (2.70, 0.341),
}


def code_size(file):
    return ELFFile(io.BytesIO(file)).get_section_by_name(".text")["sh_size"]


def cycles(workload, file, profile):
    with SimulatedNode(profile=profile, key=KEY, firmware=Firmware.parse(file)) as node:
        return workload.run(node)


def rows(workload, level):
    plain = build_firmware([workload.source], optimize=level)
    plain_cycles, plain_size = cycles(workload, plain, "core"), code_size(plain)
    for scheme in SCHEMES:
        file = build_firmware([workload.source], optimize=level, encryptable=True, iv_scheme=scheme)
        encrypted_cycles = cycles(workload, encrypt_firmware(file, KEY), "encrypted")
        yield {
            "program": workload.name,
            "scheme": scheme,
            "optimize": level,
            "plain_cycles": plain_cycles,
            "cycles": encrypted_cycles,
            "slowdown": encrypted_cycles / plain_cycles,
            "cycles_in_blocks": cycles(workload, file, "core"),
            "plain_size": plain_size,
            "size": code_size(file),
            "size_overhead": code_size(file) / plain_size - 1,
        }


def select(table, scheme, level):
    return [row for row in table if (row["scheme"], row["optimize"]) == (scheme, level)]


def mean(table, key):
    return statistics.mean(row[key] for row in table)


def measure():
    warm_up()
    with ThreadPoolExecutor(2) as pool:
        parts = pool.map(lambda case: list(rows(*case)), itertools.product(WORKLOADS, LEVELS))
        table = list(itertools.chain(*parts))
        encrypted, plain = pool.map(lambda name: area(name, rom=True), ("encrypted", "core"))
    best = select(table, "pc", "3")
    return {
        "mean_slowdown": mean(best, "slowdown"),
        "mean_size_overhead": mean(best, "size_overhead"),
        "added_lut": added(encrypted, plain)["lut"],
        "added_ff": added(encrypted, plain)["ff"],
        "table": table,
        "branchy": list(rows(BRANCHY, "3")),
    }


def describe(figures):
    def cell(slowdown, size):
        return f"{slowdown:>9.2f}x{size:>+8.1%}"

    names = [workload.name for workload in WORKLOADS]
    yield f"{'IVs':<6}{'':<4}" + "".join(f"{name:>18}" for name in (*names, "mean", "paper's mean"))
    for scheme, level in itertools.product(SCHEMES, LEVELS):
        found = select(figures["table"], scheme, level)
        pairs = [(row["slowdown"], row["size_overhead"]) for row in found]
        pairs.append((mean(found, "slowdown"), mean(found, "size_overhead")))
        pairs += [PAPER[scheme, level]] if (scheme, level) in PAPER else []
        yield f"{scheme:<6}-O{level} " + "".join(cell(*pair) for pair in pairs)
    yield ""
    for row in figures["branchy"]:
        cost = cell(row["slowdown"], row["size_overhead"])
        yield f"{row['scheme']:<6}-O3 {cost}   {BRANCHY.name}, which is in no mean"
    yield ""
    for key, target in TARGETS.items():
        yield f"{key:<20}{figures[key]:>8.4g}   target {target:,}"
