"""Programs give the same results encrypted and plain."""

import itertools

import pytest

from cosim import Firmware
from deployer import build_firmware
from tests.bench.workloads import WORKLOADS
from tests.support import programs
from tests.support import random_programs as rp
from tests.support.assembly import from_words, pack, words_at
from tests.support.encryption import SCHEMES, encryptable, encrypted, on_timer, standalone
from tests.support.programs import EXAMPLES

every_scheme = pytest.mark.parametrize("scheme", SCHEMES)
COMPARED = range(rp.DATA.start, rp.TRACE + 2 * 4 * 120)


@pytest.mark.parametrize(
    "seeds", [range(12), pytest.param(range(12, 200), marks=pytest.mark.slow)], ids=["few", "rest"]
)
def test_the_cores_random_programs(core, decrypting, seeds):
    for seed in seeds:
        program = rp.RandomProgram(seed, movable=True)
        file = encryptable.__wrapped__(rp.as_assembly(seed), SCHEMES[seed % 3], ".s")
        outcomes = []
        for node, firmware in ((core, from_words(program.words)), (decrypting, encrypted(file))):
            node.load(firmware)
            node.write(rp.DATA.start, program.data)
            result = node.run(100_000)
            assert result.stop == "halt", f"seed {seed}"
            outcomes.append((result.registers[1:], node.read(COMPARED.start, len(COMPARED))))
        assert outcomes[0] == outcomes[1], f"seed {seed}"


@pytest.mark.parametrize(
    ("workload", "scheme", "level"),
    list(zip(WORKLOADS, SCHEMES, "3z0", strict=False)),
    ids=lambda value: getattr(value, "name", value),
)
def test_the_benchmarks_programs(decrypting, workload, scheme, level):
    file = build_firmware([workload.source], optimize=level, encryptable=True, iv_scheme=scheme)
    decrypting.load(encrypted(file))
    assert workload.run(decrypting) > 100_000


ORDINARY_C = r"""
static int add(int a, int b) { return a + b; }
static int times(int a, int b) { return a * b; }
int (*volatile operations[])(int, int) = {add, times};
__attribute__((section(".elsewhere"), noinline)) int negate(int a) { return -a; }
__attribute__((section("steps"), used, retain)) static const int step = 3;
extern const int __start_steps[];
__attribute__((section(".names"))) const char name[] = "a string";
static int early;
__attribute__((constructor)) static void construct(void) { early = GPIO_DIR + 7; }
__attribute__((noinline)) static int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
__attribute__((noinline)) static int jump_table(int n) {
    switch (n) {
    case 0: return operations[0](n + 1, *__start_steps);
    case 1: n = operations[1](n + 2, 5);
    case 2: return negate(n);
    case 3: return fibonacci(9);
    case 4: putchar('x'); break;
    case 5: return early;
    }
    return n;
}
__attribute__((noinline)) static int labels_as_values(int n) {
    static void *const labels[] = {&&odd, &&even};
    goto *labels[n & 1];
odd: putchar('o');
even: return n;
}
int main(void) {
    volatile uint64_t large = 0x0123456789ABCDEF;
    for (int n = 0; n < 7; n++) printf("%d %d ", jump_table(n), labels_as_values(n));
    printf("%llu %llu %s", large * large, large / 1000003, strchr(name, 's'));
    __builtin_trap();
}"""


@every_scheme
@pytest.mark.parametrize("level", "03z")
def test_jump_tables_function_pointers_and_the_runtimes_helpers(core, decrypting, scheme, level):
    large = 0x0123456789ABCDEF
    expected = "o4 0 -15 1 o-2 2 34 3 xo4 4 7 5 o6 6 "
    expected += f"{large**2 % 2**64} {large // 1000003} string"
    file = encryptable(ORDINARY_C, scheme, optimize=level)
    assert programs.console(core, Firmware.parse(file), "violation") == expected
    assert programs.console(decrypting, encrypted(file), "violation") == expected


@every_scheme
def test_jumps_that_are_pushed_out_of_reach(core, decrypting, scheme):
    """Each kind of jump, forwards and backwards, over as much code as it can cross."""
    between = ".rept 6 | jz 5f | inc r6 | 5: | .endr | .rept 494 | inc r8 | .endr"
    jumps = "".join(
        f"mov r7, sr | {name} 1f | bis #{1 << n}, r4 | {between} | 1:\n"
        f"br #3f | 2: bis #{1 << n}, r5 | br #4f | 3: {between} | mov r7, sr | {name} 2b | 4:\n"
        for n, name in enumerate(rp.JUMPS)
    )
    source = standalone(f"mov &0x400, r7\n{jumps} halt")
    plain, file = programs.program(source, suffix=".S"), encryptable(source, scheme, ".S")
    for flags in (0, 0x107, 0x004, 0x101):
        results = []
        for node, firmware in ((core, plain), (decrypting, encrypted(file))):
            node.load(firmware)
            node.write(0x400, pack(flags))
            result = node.run(100_000)
            assert result.stop == "halt"
            results.append(result.registers[1:])
        assert results[0] == results[1]


@every_scheme
def test_symbolic_operands_follow_the_code_that_moves(decrypting, scheme):
    source = """
        jz 1f | nop | 1: add constant, variable | mov variable, r4 | call pointer | halt
        function: mov constant, r5 | ret
        .section .rodata | .balign 2 | constant: .word 0x1200 | pointer: .word function
        .section .nvdata, "aw" | variable: .word 0x34"""
    decrypting.load(encrypted(encryptable(standalone(source), scheme, ".S")))
    assert decrypting.run(1000).registers[4:6] == (0x1234, 0x1200)


INTERRUPTED = f"""
    mov &0x400, &TIMER_LIMIT_LOW | clr &TIMER_LIMIT_HIGH | mov &0x404, &DMA_COUNT
    mov #0x420, &DMA_SOURCE | mov #0x440, &DMA_DESTINATION | mov #3, &TIMER_CONTROL | eint
    mov #0x410, r4 | mov #2, r5
1:  add #0x9123, 0(r4) | addc @r4+, r6 | rrc r6 | push r6 | call #2f | xor @sp+, r7
    dec r5 | jnz 1b
    mov &0x406, &DMA_CONTROL
    .rept 67 | addc #0x1357, r7 | .endr
    dint | halt
2:  swpb 2(sp) | add.b #0x77, r6 | ret
handler: inc &0x402 | clr &TIMER_CONTROL | call #3f | setc | reti
3:  ret
    {on_timer("handler")}"""


@pytest.mark.parametrize("scheme", ["pc", pytest.param("both", marks=pytest.mark.slow)])
def test_an_interrupt_at_every_cycle(core, decrypting, scheme):
    def run(node, delay):
        node.reset()
        node.write(0x400, pack(delay, 0, 8, 1))
        node.write(0x420, bytes(range(16)))
        result = node.run(10_000)
        assert result.stop == "halt"
        return result.cycles, (result.registers[1:], node.read(0x410, 0x40))

    source = standalone(INTERRUPTED)
    core.load(programs.program(source, suffix=".S"))
    decrypting.load(encrypted(encryptable(source, scheme, ".S")))
    (_, plain), (cycles, _) = run(core, 0xFFFF), run(decrypting, 0xFFFF)
    interrupted = 0
    for delay in range(cycles):
        assert run(decrypting, delay)[1] == plain, delay
        interrupted += words_at(decrypting, 0x402, 1)[0]
    assert interrupted > cycles - 80 > 250  # all but the start, until the timer runs


@every_scheme
def test_an_interrupt_may_interrupt_a_handler(decrypting, scheme):
    source = """
        volatile uint16_t depth, deepest, sum;
        __attribute__((interrupt(VECTOR_TIMER))) void tick(void) {
            TIMER_EXPIRED = 1;
            if (++depth == 5) TIMER_CONTROL = 0, deepest = depth;
            __asm__ volatile("eint");
            for (uint16_t n = 0; n < 100; n++) __asm__ volatile("add %0, &sum" ::"r"(n));
        }
        int main(void) {
            TIMER_LIMIT_LOW = 333, TIMER_LIMIT_HIGH = 0, TIMER_CONTROL = 3;
            __asm__ volatile("eint");
            while (!deepest) {}
            printf("%u %u", deepest, sum);
        }"""
    printed = programs.console(decrypting, encrypted(encryptable(source, scheme)))
    assert printed == f"5 {5 * sum(range(100))}"


@pytest.mark.parametrize(
    ("before", "target"),
    [
        (0, "sleep"),
        (0, "enable"),
        *zip(range(114, 127), itertools.cycle(("sleep", "enable", 1234))),
    ],
)
def test_nothing_comes_between_eint_and_falling_asleep(decrypting, before, target):
    """The interrupt is pending, and would be lost if it came before the sleep."""
    source = f"""
        clr &TIMER_LIMIT_LOW | clr &TIMER_LIMIT_HIGH | mov #3, &TIMER_CONTROL
        mov #{target}, r9 | jmp 1f
    1:  .rept {before} | nop | .endr
        dint | enable: eint | sleep: bis #SR_CPU_OFF, sr | halt
    handler: clr &TIMER_CONTROL | bic #SR_CPU_OFF, 0(sp) | reti
        {on_timer("handler")}"""
    decrypting.load(encrypted(encryptable(standalone(source), "pc", ".S")))
    assert decrypting.run(1000).stop == "halt"


@pytest.mark.parametrize(("scheme", "cycles"), [("pc", 500), ("code", 311), ("both", 257)])
def test_two_tasks_are_switched(core, decrypting, scheme, cycles):
    sources, define = [EXAMPLES / "tasks.c"], [f"SLICE={cycles}"]
    file = build_firmware(sources, define=define, encryptable=True, iv_scheme=scheme)
    plain = programs.console(core, Firmware.parse(build_firmware(sources, define=define)))
    assert programs.console(decrypting, encrypted(file)) == plain
    assert plain == "25 primes, 111 steps, in turns\n"
