"""The programs of benchmark `encryption`, with their inputs and references for their results."""

import hashlib
import random
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

PROGRAMS = Path(__file__).with_name("programs")

# secp160r1, from SEC 2: y^2 = x^3 - 3x + B
PRIME = 2**160 - 2**31 - 1
B = 0x1C97BEFC54BD7A8B65ACF89F81D4D4ADC565FA45
GENERATOR = (0x4A96B5688EF573284664698968C38BB913CBFC82, 0x23A628553168947D59DCC912042351377AC5FB32)
NUMBER_SIZE = 20


@dataclass(frozen=True)
class Workload:
    name: str
    input: bytes
    result_length: int
    is_right: Callable[[bytes], bool]
    input_address: int = 0x7000
    result_address: int = 0x8000

    @property
    def source(self):
        return PROGRAMS / f"{self.name}.c"

    def run(self, node):
        """Run the program that the node has just loaded, check its result and return its cycles."""
        node.write(self.input_address, self.input)
        node.write(self.result_address, bytes(self.result_length))
        outcome = node.run()
        assert outcome.stop == "halt", f"{self.name} stopped with {outcome.stop}"
        result = node.read(self.result_address, self.result_length)
        assert self.is_right(result), f"{self.name} gave the wrong result {result.hex()}"
        return outcome.cycles


def expecting(name, data, expected):
    return Workload(name, data, len(expected), lambda result: result == expected)


def aes():
    key, iv, text = map(random.Random("aes").randbytes, (16, 16, 512))
    expected = Cipher(algorithms.AES(key), modes.CBC(iv)).encryptor().update(text)
    return expecting("aes", key + iv + text, expected)


def sha1(length=1020):
    message = random.Random("sha1").randbytes(length)
    return expecting("sha1", struct.pack("<H", length) + message, hashlib.sha1(message).digest())


def quicksort(count=500):
    values, layout = random.Random("quicksort").randbytes(2 * count), struct.Struct(f"<{count}h")
    expected = layout.pack(*sorted(layout.unpack(values)))
    return expecting("quicksort", struct.pack("<H", count) + values, expected)


def add_points(p, q):
    (px, py), (qx, qy) = p, q
    rise, run = (3 * px * px - 3, 2 * py) if p == q else (qy - py, qx - px)
    slope = rise * pow(run, -1, PRIME)
    x = (slope * slope - px - qx) % PRIME
    return x, (slope * (px - x) - py) % PRIME


def multiply_point(scalar, point):
    if scalar == 1:
        return point
    even = multiply_point(scalar // 2, add_points(point, point))
    return add_points(even, point) if scalar % 2 else even


def ecc(bits=8):
    scalar = random.Random("ecc").getrandbits(bits) | 1 << bits - 1
    x, y = multiply_point(scalar, GENERATOR)
    assert (x**3 - 3 * x + B - y * y) % PRIME == 0

    def is_right(result):
        jx, jy, jz = (
            int.from_bytes(result[start : start + NUMBER_SIZE], "little")
            for start in range(0, 3 * NUMBER_SIZE, NUMBER_SIZE)
        )
        return 0 < jz < PRIME and (jx, jy) == (x * jz**2 % PRIME, y * jz**3 % PRIME)

    gx, gy, k = (number.to_bytes(NUMBER_SIZE, "little") for number in (*GENERATOR, scalar))
    return Workload("ecc", gx + gy + struct.pack("<H", bits) + k, 3 * NUMBER_SIZE, is_right)


def formatting(count=200):
    values = random.Random("formatting").choices(range(-99, 100), k=count)
    expected = "".join(f"{value} at {n:04x}\n" for n, value in enumerate(values))
    return expecting("formatting", struct.pack(f"<H{count}h", count, *values), expected.encode())


WORKLOADS = (aes(), sha1(), quicksort(), ecc())
BRANCHY = formatting()  # not one of the paper's, so in no mean
