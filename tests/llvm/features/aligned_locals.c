// Locals of several alignments lie beyond a large buffer, so LLVM addresses them from one another.
// Functions that save an odd number of registers have a hole in their frame.
// flags: -fstack-protector-strong
// configurations: O2 Os hardened
#include "common.h"

NOINLINE static void escape(void *pointer) { __asm__ volatile("" : : "r"(pointer) : "memory"); }

#define LOCALS(name, ALIGNMENT, attributes, saved)                                              \
    NOINLINE attributes static uint64_t name(void) {                                            \
        char a, b;                                                                              \
        short c;                                                                                \
        _Alignas(ALIGNMENT) char wide[3];                                                       \
        long d;                                                                                 \
        char e, buffer[5000];                                                                   \
        escape(buffer);                                                                         \
        __asm__ volatile("" ::: saved);                                                         \
        a = 1, b = 2, c = 3, wide[0] = 4, wide[2] = 5, d = 6, e = 7;                            \
        escape(&a), escape(&b), escape(&c), escape(wide), escape(&d), escape(&e);               \
        char *const all[] = {&a, &b, (char *)&c, wide, wide + 2, (char *)&d, &e};               \
        uint64_t sum = opaque((uintptr_t)wide) % ALIGNMENT;                                     \
        for (int at = 0; at < 7; at++) sum = sum * 16 + *(char *)opaque((uintptr_t)all[at]);    \
        return sum;                                                                             \
    }
#define VARIANTS(ALIGNMENT)                                                                     \
    LOCALS(guarded##ALIGNMENT, ALIGNMENT, , "cc")                                               \
    LOCALS(even##ALIGNMENT, ALIGNMENT, __attribute__((no_stack_protector)), "cc")               \
    LOCALS(odd##ALIGNMENT, ALIGNMENT, __attribute__((no_stack_protector)), "d8")
VARIANTS(1) VARIANTS(16) VARIANTS(64) VARIANTS(512)

#define SHOW_VARIANTS(ALIGNMENT) SHOW(guarded##ALIGNMENT()), SHOW(even##ALIGNMENT()), SHOW(odd##ALIGNMENT())
int main(void) { SHOW_VARIANTS(1), SHOW_VARIANTS(16), SHOW_VARIANTS(64), SHOW_VARIANTS(512); }
