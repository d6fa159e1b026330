/* Two tasks that a timer switches between, at whatever instruction they have reached.
 *
 *     semo firmware build tasks.c --encryptable -o tasks.elf
 *     semo encrypt tasks.elf --key-file n1.key -o tasks.n1.elf
 *     semo sim run tasks.n1.elf --profile encrypted --key-file n1.key
 *
 * An interrupt stacks the task's offset in its block along with its status. So switching stacks
 * is all that it takes, whether the code is encrypted or not. */
#include <semo.h>
#include <stdio.h>

#ifndef SLICE
#define SLICE 500 /* cycles */
#endif

/* What lies on top of a waiting task's stack */
struct context {
    uint16_t r4_to_r15[12];
    uint16_t status; /* its offset is 0, since a function starts a block */
    void (*pc)(void);
};

static struct {
    uint16_t room[64];
    struct context first;
} second_stack;

__attribute__((used)) static struct context *waiting = &second_stack.first;
__attribute__((used)) static volatile uint16_t switches;

__attribute__((naked, interrupt(VECTOR_TIMER))) void switch_tasks(void) {
    __asm__(".irp n, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4\n push r\\n\n .endr\n"
            "mov &waiting, r4\n"
            "mov sp, &waiting\n"
            "mov r4, sp\n"
            "inc &switches\n"
            "mov #1, &%c0\n"
            ".irp n, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n pop r\\n\n .endr\n"
            "reti" ::"i"(&TIMER_EXPIRED));
}

static volatile uint16_t primes;

static bool is_prime(uint16_t n) {
    for (uint16_t divisor = 2; divisor * divisor <= n; divisor++)
        if (n % divisor == 0) return false;
    return true;
}

static void count_primes(void) {
    uint16_t count = 0;
    for (uint16_t n = 2; n < 100; n++) count += is_prime(n);
    primes = count;
    for (;;) {}
}

static uint16_t longest_collatz_chain(void) {
    uint16_t longest = 0;
    for (uint16_t start = 1; start < 50; start++) {
        uint16_t steps = 0;
        for (uint16_t n = start; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
        if (steps > longest) longest = steps;
    }
    return longest;
}

int main(void) {
    second_stack.first = (struct context){.status = SR_GIE, .pc = count_primes};
    TIMER_LIMIT_LOW = SLICE;
    TIMER_LIMIT_HIGH = 0;
    TIMER_CONTROL = TIMER_RUN | TIMER_IRQ_ENABLE;
    __asm__ volatile("eint" ::: "memory");

    volatile uint16_t steps = longest_collatz_chain();
    bool took_turns = switches > 10;
    while (!primes) {}
    __asm__ volatile("dint" ::: "memory");
    printf("%u primes, %u steps, %s\n", primes, steps, took_turns ? "in turns" : "one by one");
    return 0;
}
