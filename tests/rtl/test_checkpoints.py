"""The checkpoint library on the RTL: what it restores, its limits and its costs."""

import struct

import pytest

from deployer import BuildError
from tests.bench import checkpoints as bench
from tests.support import programs
from tests.support.checkpoints import (
    boot,
    counts,
    kept,
    renew,
    set_kept,
)
from tests.support.stepper import (
    EXISTS,
    KEYED,
    RESUMED,
    SAVED,
    TOO_LARGE,
    UNSUPPORTED,
    program,
    step_to,
    stepper,
)


@pytest.fixture
def node(checkpoint_chip):
    return checkpoint_chip


def test_the_counter_stops_at_its_largest_value_and_checkpoints_go_on(node):
    stepper(node, "aes", 0)
    memory = bytearray(kept(node))
    memory[4:8] = struct.pack("<I", 2**32 - 2)
    set_kept(node, memory)
    node.set_gpio(1)  # that record is no longer authentic, so it starts over
    assert step_to(node, 3) == (SAVED, 3)
    assert (step_to(node, 0), counts(node)[0]) == ((RESUMED, 3), 2**32 - 1)


def test_settings_come_back_and_other_variables_start_afresh(node):
    source = """
    volatile uint16_t ordinary = 7, ticks;
    __attribute__((interrupt(VECTOR_TIMER))) void tick(void) { TIMER_EXPIRED = 1; ticks++; }
    int main(void) {
        semo_checkpoint_restore();
        ordinary = 8;
        GPIO_OUT = 0x1234, GPIO_DIR = 0xFF0F, GPIO_IRQ_ENABLE = 0x80, UART_CONTROL = 1;
        DMA_SOURCE = 0x3000, DMA_DESTINATION = 0x3100, DMA_COUNT = 9, DMA_CONTROL = DMA_BYTES;
        TIMER_LIMIT_HIGH = 5, TIMER_COUNT_HIGH = 5, TIMER_LIMIT_LOW = 9000, TIMER_COUNT_LOW = 8000;
        TIMER_CONTROL = TIMER_RUN | TIMER_IRQ_ENABLE;
        WATCHDOG_CONTROL = WATCHDOG_PASSWORD | 2; /* 512 cycles: less than a refresh */
        __asm__ volatile("eint");
        uint16_t result = semo_checkpoint_initialize(), watchdog = WATCHDOG_CONTROL;
        WATCHDOG_CONTROL = WATCHDOG_PASSWORD | WATCHDOG_HOLD;
        while (!ticks) {}
        printf("%u %u %u: %x %x %x %x %x %x %x %x %x %x %u", result, semo_checkpoint_initialize(),
               ordinary, GPIO_OUT, GPIO_DIR, GPIO_IRQ_ENABLE, UART_CONTROL, DMA_SOURCE,
               DMA_DESTINATION, DMA_COUNT, DMA_CONTROL, watchdog, TIMER_LIMIT_HIGH,
               TIMER_LIMIT_LOW);
    }"""
    renew(node, program(source))
    settings = "1234 ff0f 80 1 3000 3100 9 4 6902 5 9000"
    assert boot(node, 100_000).console.decode() == f"{SAVED} {EXISTS} 8: {settings}"
    assert boot(node, 100_000).console.decode() == f"{RESUMED} {EXISTS} 7: {settings}"


@pytest.mark.parametrize("words", [0, 2, 500])
def test_a_transfer_is_done_after_a_restore_if_one_was_started(node, words):
    source = """
    int main(void) {
        semo_checkpoint_restore();
        DMA_SOURCE = 0x3000, DMA_DESTINATION = 0x3400, DMA_COUNT = SENSOR_VALUE;
        if (SENSOR_VALUE) DMA_CONTROL = DMA_RUN;
        int result = semo_checkpoint_refresh();
        while (SENSOR_VALUE && !DMA_DONE) {}
        printf("%d %u %u", result, DMA_DONE, (DMA_SOURCE - 0x3000) / 2);
    }"""
    node.set_sensor(words)
    renew(node, program(source))
    for result in (SAVED, RESUMED):
        assert boot(node, 100_000).console.decode() == f"{result} {words > 0:d} {words}"


DEEP = """
__attribute__((noinline)) int deep(void) {
    volatile char big[4100];
    big[GPIO_IN & 1] = 0;
    return semo_checkpoint_refresh() + big[GPIO_IN & 1];
}
int main(void) {
    semo_checkpoint_restore();
    int first = semo_checkpoint_initialize();
    printf("%d %d", first, deep());
}"""


def test_a_stack_too_large_for_a_slot_is_reported_and_loses_nothing(node):
    renew(node, program(DEEP))
    assert boot(node).console.decode() == f"{SAVED} {TOO_LARGE}"
    assert boot(node).console.decode() == f"{RESUMED} {TOO_LARGE}"


def test_a_chip_without_tamper_free_memory_is_reported(core):
    assert programs.console(core, program(DEEP)) == f"{UNSUPPORTED} {TOO_LARGE}"


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("SEMO_SECURE char big[4000];", {}, "two checkpoints of the SEMO_SECURE variables"),
        ("", {"checkpoints": None}, "Give --checkpoints aes"),
        ("", {"checkpoints": "des"}, "choose aes or chaskey or plain"),
        ("", {"profile": "sancus"}, "which profile sancus lacks"),
    ],
)
def test_a_program_that_cannot_have_checkpoints_is_not_built(source, options, message):
    source = f"#include <semo/checkpoint.h>\n{source} int main() {{ semo_checkpoint_refresh(); }}"
    with pytest.raises(BuildError, match=message):
        programs.program(source, **{"checkpoints": "aes"} | options)


def test_checkpoints_cost_no_more_than_their_targets(node):
    cycles = {build: bench.cycles(node, build, bench.STATE) for build in KEYED}
    for build in KEYED:
        slowest = max(cycles[build][name] for name in bench.OPERATIONS)
        assert cycles[build]["copy"] < slowest <= bench.MAX_CYCLES[build]
        assert 1000 < bench.code_bytes(build) < bench.MAX_CODE_BYTES
    assert max(cycles["aes"].values()) <= cycles["aes"]["copy"] * bench.PAPER["aes"] / 2
