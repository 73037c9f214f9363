// More vectors and predicates than there are registers, tuples, and calls of each convention.
// flags: -march=armv9-a
// configurations: O1 O2 debug hardened
// vector lengths: 16 32 256
// has: zpr4
// has: ppr_3b
// has: csr_aarch64_sve_aapcs
// refused as MIR: SVE and SME are not supported in MIR
#include <arm_neon_sve_bridge.h>
#include <arm_sve.h>

#include "common.h"

static uint32_t data[4 * 64], results[4 * 64];

NOINLINE static svuint32_t scalable_callee(svbool_t mask, svuint32_t x, svuint32x2_t pair) {
    trash();
    return svmla_m(mask, x, svget2(pair, 0), svget2(pair, 1));
}

NOINLINE __attribute__((aarch64_vector_pcs)) static void vector_callee(void) { trash(); }

#define MAKE(n)                                                                  \
    svuint32_t z##n = svindex_u32(seed + n, n);                                  \
    svbool_t p##n = svcmpne(all, svand_x(all, z##n, n % 7 + 1), 0);              \
    __asm__ volatile("" : "+w"(z##n), "+Upa"(p##n));
#define FOLD(n)                                                                  \
    __asm__ volatile("" : "+w"(z##n), "+Upa"(p##n));                             \
    sum = svadd_m(p##n, svmul_x(all, sum, 3), z##n);

NOINLINE static uint64_t crowded(uint32_t seed, int size) {
    svbool_t all = svptrue_b32();
    char *room = __builtin_alloca(size);
    double real = seed;
    HOLD(seed);
    ALL_HELD(MAKE) EIGHT(MAKE, 5)
    svuint32_t sum = scalable_callee(p10, z10, svcreate2(z11, z12));
    for (int round = 0; round < size; round++) {
        room[round] = round, real *= 1.5;
        EIGHT(FOLD, 5)
        if (round % 2) trash(); else vector_callee();
        ALL_HELD(FOLD)
    }
    return HELD() + svaddv(all, sum) + digest(room, size) + (uint64_t)real;
}

/* Few enough values to stay in the registers that a vector call preserves, but only the low 16 bytes. */
NOINLINE static uint64_t across_vector_call(uint32_t seed) {
    svuint32_t z = svindex_u32(seed, 3);
    uint32x4_t q = svget_neonq(z) * 5;
    __asm__ volatile("" : "+w"(z), "+w"(q));
    vector_callee();
    return svaddv(svptrue_b32(), z) + svaddv(svptrue_pat_b32(SV_VL4), svset_neonq(svundef_u32(), q));
}

NOINLINE static uint64_t tuples(int count) {
    svbool_t mask = svwhilelt_b32(0, count);
    svuint32x4_t four = svld4(mask, data);
    svuint32x3_t three = svld3(mask, data + 1);
    trash();
    svuint32_t picked = svtbl2(svcreate2(svget4(four, 3), svget3(three, 0)), svindex_u32(0, 3));
    svst4(mask, results, svset4(svset4(four, 1, picked), 2, svget3(three, 2)));
    return digest(results, sizeof results);
}

NOINLINE static uint64_t vectorised(int count) {
    uint64_t sum = 0;
#pragma clang loop vectorize_width(4, scalable)
    for (int at = 0; at < count; at++) {
        if (data[at] % 3) results[at] = data[at] * 7;
        sum += data[at] >> 2;
    }
    return sum + digest(results, sizeof results);
}

int main(void) {
    for (int at = 0; at < 4 * 64; at++) data[at] = opaque(at * at + 1);
    SHOW(crowded(opaque(1), opaque(3))), SHOW(across_vector_call(opaque(2)));
    SHOW(tuples(opaque(50))), SHOW(vectorised(opaque(203)));
}
