/* Scalar multiplication on secp160r1 (SEC 2), by double-and-add in Jacobian coordinates.
 *
 * The CPU has no multiplier, so a scalar of 160 bits takes too long to simulate at each run of the
 * benchmark. The input gives the scalar's length, and the benchmark uses 8 bits: the same loop,
 * fewer times. The result stays in Jacobian form. The time depends on the scalar, and a sum of two
 * equal points is not handled, which no scalar below the group's order needs. */
#include <stdbool.h>
#include <stdint.h>

#define LIMBS 10

typedef uint16_t number[LIMBS]; /* the least significant limb first */

struct affine {
    number x, y;
};

struct jacobian {
    number x, y, z;
};

struct input {
    struct affine point;
    uint16_t bits; /* of the scalar, up to its highest one */
    number scalar;
};

#define INPUT ((const struct input *)0x7000)
#define RESULT ((struct jacobian *)0x8000)

/* 2^160 - 2^31 - 1 */
static const number prime = {0xFFFF, 0x7FFF, 0xFFFF, 0xFFFF, 0xFFFF,
                             0xFFFF, 0xFFFF, 0xFFFF, 0xFFFF, 0xFFFF};

static void copy(number to, const number from) {
    for (unsigned i = 0; i < LIMBS; i++) to[i] = from[i];
}

static bool is_below(const number a, const number b) {
    for (unsigned i = LIMBS; i--;)
        if (a[i] != b[i]) return a[i] < b[i];
    return false;
}

/* Returns the carry. */
static bool add(number sum, const number a, const number b) {
    uint32_t carry = 0;
    for (unsigned i = 0; i < LIMBS; i++) {
        carry += (uint32_t)a[i] + b[i];
        sum[i] = (uint16_t)carry;
        carry >>= 16;
    }
    return carry;
}

/* Returns the borrow. */
static bool subtract(number difference, const number a, const number b) {
    bool borrow = false;
    for (unsigned i = 0; i < LIMBS; i++) {
        uint32_t limb = (uint32_t)a[i] - b[i] - borrow;
        difference[i] = (uint16_t)limb;
        borrow = limb >> 16;
    }
    return borrow;
}

static void multiply(uint16_t product[2 * LIMBS], const number a, const number b) {
    for (unsigned i = 0; i < LIMBS; i++) product[i] = 0;
    for (unsigned i = 0; i < LIMBS; i++) {
        uint32_t carry = 0;
        for (unsigned j = 0; j < LIMBS; j++) {
            carry += (uint32_t)a[i] * b[j] + product[i + j];
            product[i + j] = (uint16_t)carry;
            carry >>= 16;
        }
        product[i + LIMBS] = (uint16_t)carry;
    }
}

/* Replaces low + high * 2^160 by low + high * (2^31 + 1), which is the same modulo the prime.
 * Returns whether there was a high half. */
static bool fold(uint16_t wide[2 * LIMBS]) {
    number high;
    uint16_t any = 0;
    for (unsigned i = 0; i < LIMBS; i++) {
        any |= high[i] = wide[LIMBS + i];
        wide[LIMBS + i] = 0;
    }
    if (!any) return false;

    wide[LIMBS] = add(wide, wide, high);
    uint32_t carry = 0;
    for (unsigned i = 0; i < LIMBS; i++) {
        carry += ((uint32_t)high[i] << 15) + wide[i + 1];
        wide[i + 1] = (uint16_t)carry;
        carry >>= 16;
    }
    wide[LIMBS + 1] = (uint16_t)carry;
    return true;
}

static void field_add(number sum, const number a, const number b) {
    if (add(sum, a, b) || !is_below(sum, prime)) subtract(sum, sum, prime);
}

static void field_subtract(number difference, const number a, const number b) {
    if (subtract(difference, a, b)) add(difference, difference, prime);
}

static void field_multiply(number product, const number a, const number b) {
    uint16_t wide[2 * LIMBS];
    multiply(wide, a, b);
    while (fold(wide)) {}
    if (is_below(wide, prime)) copy(product, wide);
    else subtract(product, wide, prime);
}

/* With the curve's a = -3:  m = 3 (x - z^2)(x + z^2),  s = 4 x y^2,
 * x' = m^2 - 2 s,  y' = m (s - x') - 8 y^4,  z' = 2 y z. */
static void double_point(struct jacobian *p) {
    number m, s, t;
    field_multiply(t, p->z, p->z);
    field_subtract(m, p->x, t);
    field_add(t, p->x, t);
    field_multiply(t, m, t);
    field_add(m, t, t);
    field_add(m, m, t);

    field_multiply(p->z, p->y, p->z);
    field_add(p->z, p->z, p->z);

    field_multiply(t, p->y, p->y);
    field_add(t, t, t);
    field_multiply(s, p->x, t);
    field_add(s, s, s);

    field_multiply(p->x, m, m);
    field_subtract(p->x, p->x, s);
    field_subtract(p->x, p->x, s);

    field_multiply(t, t, t);
    field_add(t, t, t);
    field_subtract(s, s, p->x);
    field_multiply(p->y, m, s);
    field_subtract(p->y, p->y, t);
}

/* h = qx z^2 - x,  r = qy z^3 - y,
 * x' = r^2 - h^3 - 2 x h^2,  y' = r (x h^2 - x') - y h^3,  z' = z h. */
static void add_point(struct jacobian *p, const struct affine *q) {
    number h, r, t;
    field_multiply(t, p->z, p->z);
    field_multiply(h, q->x, t);
    field_subtract(h, h, p->x);
    field_multiply(t, t, p->z);
    field_multiply(r, q->y, t);
    field_subtract(r, r, p->y);

    field_multiply(p->z, p->z, h);

    field_multiply(t, h, h);
    field_multiply(h, t, h);
    field_multiply(t, p->x, t);
    field_multiply(p->x, r, r);
    field_subtract(p->x, p->x, h);
    field_subtract(p->x, p->x, t);
    field_subtract(p->x, p->x, t);

    field_subtract(t, t, p->x);
    field_multiply(t, r, t);
    field_multiply(h, p->y, h);
    field_subtract(p->y, t, h);
}

static void multiply_point(struct jacobian *product, const struct affine *point,
                           const number scalar, unsigned bits) {
    static const number one = {1};
    copy(product->x, point->x);
    copy(product->y, point->y);
    copy(product->z, one);
    for (unsigned bit = bits - 1; bit--;) {
        double_point(product);
        if (scalar[bit / 16] >> bit % 16 & 1) add_point(product, point);
    }
}

int main(void) {
    multiply_point(RESULT, &INPUT->point, INPUT->scalar, INPUT->bits);
    return 0;
}
