/* Formats a line for each value. Its loop passes through more blocks than the chip keeps. */
#include <stdint.h>
#include <stdio.h>

struct input {
    uint16_t count;
    int16_t values[];
};

#define INPUT ((const struct input *)0x7000)
#define RESULT ((char *)0x8000)

int main(void) {
    char *end = RESULT;
    for (uint16_t n = 0; n < INPUT->count; n++)
        end += snprintf(end, 20, "%d %s %04x\n", INPUT->values[n], "at", n);
    return 0;
}
