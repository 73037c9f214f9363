// Inline assembly: ties, early clobbers, named registers, memory, narrow classes and flags.
// has: tied-def
// has: def early-clobber %
// has: implicit-def dead early-clobber \$x19
// has: mem:
#include "common.h"

typedef uint16_t vector __attribute__((vector_size(16)));

NOINLINE static uint64_t constraints(uint64_t a, uint32_t b, int count) {
    uint64_t cell = 3;
    HOLD(a)
    for (int i = 0; i < count; i++) {
        uint64_t early, copy = a;
        uint32_t narrow;
        int is_lower;
        __asm__("mov %0, #7 // a comment; with %%0, \"quotes\" and :: in it\n add %0, %0, %1\n add %0, %0, %2"
                : "=&r"(early) : "r"(a), "r"(copy));
        __asm__("add %0, %0, #1\n add %0, %0, %1" : "+&r"(a) : "r"(opaque(copy)));
        __asm__("eor %w0, %w0, %w2" : "=r"(narrow) : "0"(b), "r"(early));
        __asm__("ldr x3, %0\n add x3, x3, %1\n str x3, %0\n mov x19, x3\n mov x20, x3"
                : "+Q"(cell) : "r"(a) : "x3", "x19", "x20");
        __asm__("cmp %1, %2" : "=@cclo"(is_lower) : "r"(a), "r"(early));
        register uint64_t named __asm__("x4") = early + narrow;
        __asm__ volatile("ror x4, x4, %1" : "+r"(named) : "i"(5));
        a += named + is_lower, b = narrow + 1;
    }
    return a + b + cell + HELD();
}

NOINLINE static uint64_t vectors(vector a, vector b, double real) {
    for (int i = 0; i < 3; i++) {
        __asm__("mla %0.8h, %1.8h, %2.h[3]" : "+w"(a) : "w"(b), "x"(b + a));
        __asm__ volatile("movi v0.16b, #1\n movi v8.16b, #2" ::: "v0", "v8");
        __asm__("fadd %d0, %d1, %d1" : "=w"(real) : "w"(real));
        trash();
    }
    return a[0] + a[7] + (uint64_t)real;
}

int main(void) {
    SHOW(constraints(opaque(11), opaque(12), opaque(5)));
    vector v = {1, 2, 3, 4, 5, 6, 7, opaque(8)};
    SHOW(vectors(v, v + v, opaque(3)));
}
