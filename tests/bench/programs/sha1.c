/* SHA-1 as in FIPS 180-4, of a message whose length is part of the input. */
#include <stdint.h>
#include <string.h>

#define BLOCK 64

struct input {
    uint16_t length;
    uint8_t message[];
};

#define INPUT ((const struct input *)0x7000)
#define RESULT ((uint8_t *)0x8000)

static uint32_t rotate(uint32_t x, unsigned count) { return x << count | x >> (32 - count); }

static uint32_t load_big_endian(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static void store_big_endian(uint8_t *bytes, uint32_t x) {
    for (unsigned i = 4; i--; x >>= 8) bytes[i] = (uint8_t)x;
}

static void compress(uint32_t *state, const uint8_t *block) {
    uint32_t w[80];
    for (unsigned t = 0; t < 16; t++) w[t] = load_big_endian(block + 4 * t);
    for (unsigned t = 16; t < 80; t++)
        w[t] = rotate(w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16], 1);

    uint32_t a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
    for (unsigned t = 0; t < 80; t++) {
        uint32_t f, k;
        if (t < 20) {
            f = (b & c) | (~b & d);
            k = 0x5A827999;
        } else if (t < 40) {
            f = b ^ c ^ d;
            k = 0x6ED9EBA1;
        } else if (t < 60) {
            f = (b & c) | (b & d) | (c & d);
            k = 0x8F1BBCDC;
        } else {
            f = b ^ c ^ d;
            k = 0xCA62C1D6;
        }
        uint32_t next = rotate(a, 5) + f + e + k + w[t];
        e = d;
        d = c;
        c = rotate(b, 30);
        b = a;
        a = next;
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
    state[4] += e;
}

static void sha1(const uint8_t *message, size_t length, uint8_t *digest) {
    uint32_t state[5] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0};
    size_t rest = length;
    for (; rest >= BLOCK; rest -= BLOCK, message += BLOCK) compress(state, message);

    uint8_t last[BLOCK] = {0};
    memcpy(last, message, rest);
    last[rest] = 0x80;
    if (rest >= BLOCK - 8) {
        compress(state, last);
        memset(last, 0, BLOCK);
    }
    store_big_endian(last + BLOCK - 4, (uint32_t)length * 8);
    compress(state, last);

    for (unsigned i = 0; i < 5; i++) store_big_endian(digest + 4 * i, state[i]);
}

int main(void) {
    sha1(INPUT->message, INPUT->length, RESULT);
    return 0;
}
