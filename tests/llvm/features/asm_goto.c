// `asm goto` with outputs, tied operands and clobbers, while more values are live than there are registers.
// has: INLINEASM_BR
// refused as MIR: `asm goto` is not supported
#include "common.h"

NOINLINE static uint64_t outputs(uint64_t seed) {
    HOLD(seed);
    uint64_t doubled, count = seed % 5;
again:
    __asm__ goto("add %0, %2, %2\n mov x19, #-1\n cbz %1, %l[done]\n sub %1, %1, #1\n tbnz %1, #0, %l[odd]"
                 : "=&r"(doubled), "+r"(count) : "r"(held10) : "x19" : done, odd);
    held10 += doubled;
    goto again;
odd:
    trash();
    held11 ^= doubled + count;
    goto again;
done:
    return HELD() + doubled;
}

/* Several statements share a label, and one label is also where its statement falls through to. */
NOINLINE static uint64_t shared_labels(uint64_t a, uint64_t b) {
    uint64_t kept = opaque(a * 3);
    __asm__ goto("cbz %0, %l[out]" : : "r"(a) : : out);
    kept += b;
    trash();
    __asm__ goto("cbz %0, %l[out]\n tbz %0, #0, %l[next]" : : "r"(b) : "x20" : out, next);
next:
    kept *= 7;
out:
    return kept;
}

int main(void) {
    for (uint64_t seed = 0; seed < 5; seed++) SHOW(outputs(opaque(seed))), SHOW(shared_labels(seed, opaque(seed / 2)));
}
