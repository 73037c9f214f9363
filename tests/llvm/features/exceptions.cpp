// Landing pads that read many values, which change between the calls that lead there.
// has: landing-pad
// refused as MIR: landing pads are not supported
#include "common.h"

struct Guard {
    uint64_t &log, mark;
    ~Guard() { log = log * 7 + mark; }
};

NOINLINE static uint64_t step(uint64_t at, uint64_t fails) {
    trash();
    if (at == fails) throw at;
    return at * 3;
}

/* The unwinder restores fewer registers than these conventions preserve. */
NOINLINE __attribute__((preserve_most)) static void careful_step(uint64_t at, uint64_t fails) { step(at, fails); }
NOINLINE __attribute__((aarch64_vector_pcs)) static void vector_step(uint64_t at, uint64_t fails) { step(at, fails); }

NOINLINE static uint64_t crowded(uint64_t fails) {
    HOLD(fails + 1);
    uint64_t log = 0;
    try {
        Guard outer{log, held10};
        held11 += step(0, fails);
        held12 ^= step(1, fails);
        Guard inner{log, held11};
        for (uint64_t at = 2; at < 5; at++) held13 = held13 * 5 + step(at, fails);
    } catch (uint64_t thrown) {
        log += thrown;
    }
    return HELD() + log;
}

NOINLINE static uint64_t conventions(uint64_t fails) {
    typedef uint64_t Pair __attribute__((vector_size(16)));
    HOLD(fails + 2);
    Pair pair = {opaque(5), opaque(6)};
    double real = opaque(3);
    try {
        __asm__ volatile("" : "+w"(pair), "+w"(real));
        careful_step(0, fails);
        pair += 1, real *= 2, held20++;
        __asm__ volatile("" : "+w"(pair), "+w"(real));
        vector_step(1, fails);
        pair *= 3;
    } catch (...) {
        __asm__ volatile("" : "+w"(pair), "+w"(real));
    }
    return HELD() + pair[0] * 100 + pair[1] + (uint64_t)real;
}

NOINLINE static uint64_t rethrown(uint64_t fails, int size) {
    uint64_t log = 1, *room = (uint64_t *)__builtin_alloca(8 * size);
    try {
        try {
            for (int at = 0; at < size; at++) log += room[at] = step(at, fails);
        } catch (...) {
            log += step(9, fails);
            throw;
        }
    } catch (uint64_t thrown) {
        log = log * 10 + (thrown ? room[thrown - 1] : 0);
    }
    return log;
}

int main() {
    for (uint64_t fails = 0; fails < 6; fails++)
        SHOW(crowded(opaque(fails))), SHOW(conventions(opaque(fails))), SHOW(rethrown(fails, opaque(4)));
}
