/* What the feature programs share. They include no system header, so they build for macOS too.
 *
 * scripts/external/llvm-features explains the comments at the top of each program. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C"
#endif
int printf(const char *, ...);

#define NOINLINE __attribute__((noinline))
#define SHOW(value) printf("%s = %llx\n", #value, (unsigned long long)(value))

/* Hides a value from the optimiser. */
static inline uint64_t opaque(uint64_t value) {
    __asm__("" : "+r"(value));
    return value;
}

/* Overwrites every register that a call may, and uses those that it must restore, so that the upper
 * halves of v8 to v15 are lost too. */
#define EIGHT(X, p) X(p##0) X(p##1) X(p##2) X(p##3) X(p##4) X(p##5) X(p##6) X(p##7)
NOINLINE static void trash(void) {
    __asm__ volatile(
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17\n mov x\\n, #-3\n .endr\n"
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        " movi v\\n\\().16b, #0xa5\n .endr"
        ::: "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14",
            "x15", "x16", "x17", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11",
            "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24",
            "v25", "v26", "v27", "v28", "v29", "v30", "v31", "cc", "memory");
}

/* HOLD(seed) makes 32 integers that stay live until HELD(), which is more than there are registers. */
#define ALL_HELD(X) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4)
#define HOLD_ONE(n) uint64_t held##n = held_seed * n; __asm__ volatile("" : "+r"(held##n));
#define MIX_ONE(n) __asm__ volatile("" : "+r"(held##n)); held_seed = held_seed * 31 + held##n;
#define HOLD(seed) uint64_t held_seed = (seed); ALL_HELD(HOLD_ONE)
#define HELD() ({ ALL_HELD(MIX_ONE) held_seed; })

static inline uint64_t digest(const void *data, size_t size) {
    uint64_t sum = 0;
    for (size_t at = 0; at < size; at++) sum = sum * 131 + ((const unsigned char *)data)[at];
    return sum;
}
