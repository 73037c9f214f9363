// Values of every size, and copies between sizes and banks.
// flags: -march=armv8.2-a+fp16
// has: undef %\d+\.sub_32:\w+ = COPY
// has: fpr16
// has: ADCXr
#include "common.h"

NOINLINE static uint32_t narrow(uint64_t wide) { return wide; }

/* The upper halves start out set, and each widening must clear them. */
NOINLINE static uint64_t widen(uint64_t a, uint64_t b, int count) {
    uint32_t low = a, sum = a + b, constant = 0xfffffff0;
    HOLD(a)
    uint64_t total = 0;
    for (int i = 0; i < count; i++) {
        total += (uint64_t)low * 3 + ((uint64_t)sum << 7) + opaque(constant);
        if (i & 1) trash();
        uint32_t swapped = low;
        low = sum, sum = i & 2 ? narrow(b) : swapped;
        total ^= opaque(sum) + opaque(low);
    }
    return total + HELD();
}

NOINLINE static uint64_t zero_after_test(uint64_t wide) {
    return opaque((uint32_t)wide == 0 ? 0 : narrow(wide) + 1);
}

NOINLINE static uint64_t wide_arithmetic(unsigned __int128 a, unsigned __int128 b, int count) {
    for (int i = 0; i < count; i++) {
        unsigned __int128 product = a * b + (a >> (i + 60));
        trash();
        a = b + product / (i + 3), b = product;
    }
    return a >> 64 ^ b;
}

NOINLINE static uint64_t floats(_Float16 half, float single, double twice, long double quad, int count) {
    _Complex double turn = 1;
    for (int i = 0; i < count; i++) {
        uint32_t bits;
        __builtin_memcpy(&bits, &single, 4);
        trash();
        bits += 4097;
        __builtin_memcpy(&single, &bits, 4);
        half = half * (_Float16)0.75 + (_Float16)single;
        twice = twice * 1.0000123 + half + bits;
        quad = quad * 1.5L + twice;
        turn *= __builtin_complex(0.6, (double)single);
    }
    return (uint64_t)quad + (int64_t)(__real__ turn * 100) + __builtin_popcountll(twice);
}

int main(void) {
    SHOW(widen(opaque(0xdeadbeef80000001), opaque(0xfeedface7fffffff), opaque(9)));
    SHOW(zero_after_test(opaque(0xabcdef0100000000)));
    SHOW(wide_arithmetic(opaque(-5), (unsigned __int128)opaque(77) << 70 | 9, opaque(6)));
    SHOW(floats(opaque(2), opaque(3), opaque(5), opaque(7), opaque(7)));
}
