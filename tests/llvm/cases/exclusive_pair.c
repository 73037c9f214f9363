/* A hot loop with LIVE values now and then publishes some of them with atomic updates, built without LSE.
   The architecture promises progress only if nothing touches memory between ldxr and stxr. */
#include <stdint.h>
#define rarely(c) __builtin_expect(!!(c), 0)
#ifndef LIVE
#define LIVE 20
#endif
uint64_t publish(const uint64_t *k, uint64_t *cell, unsigned __int128 *wide, long n) {
    uint64_t v[LIVE], r = 1;
#pragma unroll
    for (int i = 0; i < LIVE; i++) v[i] = k[i];
    do {
#pragma unroll
        for (int i = 0; i < LIVE; i++) r = v[i] = v[i] * r + (r >> 7);
        if (rarely(n % 64 == 0)) {
            uint64_t expected = v[1];
            r += __atomic_fetch_add(cell, v[3], __ATOMIC_SEQ_CST);
            __atomic_compare_exchange_n(cell + 1, &expected, v[2], 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
            r += expected + (uint64_t)__atomic_fetch_add(wide, (unsigned __int128)v[4] << 64 | v[0], __ATOMIC_SEQ_CST);
        }
    } while (--n);
    return r;
}
