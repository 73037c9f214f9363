// Atomics, as loops of exclusive accesses and as single instructions with register pairs.
// flags: -mno-outline-atomics
// has: STLXR
// has: xseqpairsclass
// has: CASPALX
#include "common.h"

static uint8_t byte;
static uint32_t word;
static uint64_t wide;
static unsigned __int128 pair;

#define BODY                                                                                    \
    HOLD(seed)                                                                                  \
    uint64_t sum = 0;                                                                           \
    for (unsigned i = 0; i < seed; i++) {                                                       \
        sum += __atomic_fetch_add(&byte, i, __ATOMIC_RELAXED);                                  \
        sum += __atomic_fetch_nand(&word, sum, __ATOMIC_SEQ_CST);                               \
        sum += __atomic_exchange_n(&wide, sum, __ATOMIC_ACQ_REL);                               \
        uint64_t guess = i & 1 ? wide : 3;                                                      \
        sum += __atomic_compare_exchange_n(&wide, &guess, sum * 5, 0, 5, 5) + guess;            \
        unsigned __int128 old = i & 2 ? pair : sum, fresh = (unsigned __int128)sum << 64 | i;   \
        sum += __atomic_compare_exchange_n(&pair, &old, fresh, 0, 5, 5);                        \
        if (i % 3 == 0) trash();                                                                \
        sum += (old >> 64) + (__atomic_fetch_add(&pair, fresh, __ATOMIC_SEQ_CST) >> 60);        \
        __atomic_thread_fence(__ATOMIC_SEQ_CST);                                                \
    }                                                                                           \
    return sum + HELD();

NOINLINE static uint64_t with_exclusives(unsigned seed) { BODY }
NOINLINE __attribute__((target("lse"))) static uint64_t with_lse(unsigned seed) { BODY }

int main(void) {
    SHOW(with_exclusives(opaque(9)));
    SHOW(with_lse(opaque(11)));
}
