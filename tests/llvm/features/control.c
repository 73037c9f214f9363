// Jump tables, computed goto, and a loop with two entries.
// has: JumpTableDest32
// has: ir-block-address-taken
#include "common.h"

static unsigned char program[200];

// LLVM cannot read back a jump table beside inline assembly, so these hold values without any.
static volatile uint64_t unknown = 77;
#define LOAD_ONE(n) uint64_t held##n = unknown + n;
#define ADD_ONE(n) b = b * 31 + held##n;

NOINLINE static uint64_t with_switch(uint64_t a, uint64_t b) {
    ALL_HELD(LOAD_ONE)
    for (const unsigned char *at = program;; at++) {
        switch (*at) {
        case 0: ALL_HELD(ADD_ONE) return a + b;
        case 1: a += b; break;
        case 2: b ^= held10 + held47; /* fall through */
        case 3: trash(); a = a * 5 + 1; break;
        case 4: held21 += a; held33 ^= b; break;
        case 5: b = b >> 3 | a << 61; break;
        case 6: if (a & 1 && at[1]) at++; break;
        case 7: a = held15 - held21; break;
        case 8: a -= held20; break;
        case 9: b *= 9; break;
        case 10: a ^= b << 2; break;
        case 11: held13 += b; break;
        case 12: b -= a >> 9; break;
        case 13: a |= 0x100; break;
        default: __builtin_trap();
        }
    }
}

NOINLINE static uint64_t with_goto(uint64_t a, uint64_t b, double c) {
    static const void *const handlers[] = {&&stop, &&add, &&mix, &&call, &&keep, &&swap, &&real, &&call};
    const unsigned char *at = program;
    HOLD(b)
#define NEXT goto *handlers[(*at++ + 1) / 2]
    NEXT;
add: a += b; NEXT;
mix: b ^= held12 * held40; NEXT;
call: trash(); a++; NEXT;
keep: held25 += a, held31 -= b; NEXT;
swap: { uint64_t old = a; a = b, b = held17, held17 = old; } NEXT;
real: c = c / 2 + (a & 255); NEXT;
stop: return a + b + (uint64_t)c + HELD();
}

NOINLINE static uint64_t irreducible(uint64_t a, unsigned left) {
    HOLD(a)
    if (a & 1) goto second;
first:
    a = a * 3 + held11;
    trash();
second:
    held11 ^= a >> 2, a += held44;
    if (--left == 0) return a + HELD();
    if (a & 4) goto first;
    goto second;
}

int main(void) {
    for (int i = 0; i < 199; i++) program[i] = 1 + (i * i / 3 + opaque(i)) % 13;
    SHOW(with_switch(opaque(1), opaque(2)));
    SHOW(with_goto(opaque(3), opaque(4), opaque(5)));
    SHOW(irreducible(opaque(6), opaque(40)));
    SHOW(irreducible(opaque(7), opaque(40)));
}
