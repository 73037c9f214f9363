// Tail calls, and calling conventions with masks of their own.
// has: TCRETURNdi
// has: TCRETURNri
// has: csr_aarch64_rt_mostregs
// has: csr_aarch64_rt_allregs
// has: csr_aarch64_noneregs
// has: csr_aarch64_aavpcs
#include "common.h"

typedef uint64_t step(uint64_t, uint64_t, uint64_t);
typedef uint32_t vector __attribute__((vector_size(16)));
static step even, odd;
step *volatile steps[2] = {even, odd};

NOINLINE static uint64_t even(uint64_t left, uint64_t a, uint64_t b) {
    if (!left) return a ^ b;
    step *next = steps[a & 1];
    trash();
    __attribute__((musttail)) return next(left - 1, b, a * 3 + 1);
}

NOINLINE static uint64_t odd(uint64_t left, uint64_t a, uint64_t b) {
    HOLD(a)
    trash();
    __attribute__((musttail)) return even(left, b + HELD(), a);
}

/* The tail call's arguments overwrite the caller's own on the stack. */
#define TEN long a, long b, long c, long d, long e, long f, long g, long h, long i, long j
NOINLINE uint64_t weigh(TEN) { return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j; }
NOINLINE uint64_t rotate(TEN) {
    trash();
    return weigh(j, i, a, b, c, d, e, f, j + g, i + h);
}

#define CALLER(convention)                                                              \
    NOINLINE __attribute__((convention)) uint64_t callee_##convention(uint64_t value) { \
        trash();                                                                        \
        return value * 3;                                                               \
    }                                                                                   \
    NOINLINE static uint64_t call_##convention(uint64_t seed, double real, vector v) {  \
        HOLD(seed)                                                                      \
        for (int i = 0; i < 3; i++) {                                                   \
            seed = callee_##convention(seed);                                           \
            v = v * v + (uint32_t)seed, real += seed;                                   \
        }                                                                               \
        return HELD() + (uint64_t)real + v[0] + v[3];                                   \
    }
CALLER(preserve_most)
CALLER(preserve_all)
CALLER(preserve_none)
CALLER(aarch64_vector_pcs)

struct large { uint64_t words[5]; };
NOINLINE struct large spread(struct large in, uint64_t factor) {
    trash();
    return (struct large){{in.words[4] * factor, in.words[0], in.words[1], in.words[2], in.words[3]}};
}

int main(void) {
    vector v = {1, 2, 3, opaque(4)};
    SHOW(even(opaque(100000), 1, 2));
    SHOW(rotate(1, 2, 3, 4, 5, 6, 7, 8, opaque(9), 10));
    SHOW(call_preserve_most(opaque(3), opaque(1), v));
    SHOW(call_preserve_all(opaque(4), opaque(2), v));
    SHOW(call_preserve_none(opaque(5), opaque(3), v));
    SHOW(call_aarch64_vector_pcs(opaque(6), opaque(4), v));
    SHOW(spread(spread((struct large){{1, 2, 3, 4, opaque(5)}}, 6), 7).words[1]);
}
