// Values that are read only after setjmp's second return must keep their slots.
// has: exposesReturnsTwice: true
#include "common.h"

__attribute__((returns_twice)) int _setjmp(void *);
__attribute__((noreturn)) void _longjmp(void *, int);
static uint64_t buffer[64];

NOINLINE static void jump_if(uint64_t value) {
    trash();
    if (value) _longjmp(buffer, 7);
}

NOINLINE static uint64_t protect(uint64_t seed, double real) {
    volatile uint64_t progress = 0;
    HOLD(seed)
    int status = _setjmp(buffer);
    if (status) return HELD() + status + progress + (uint64_t)real;
    {
        HOLD(seed + 99)
        trash();
        progress = HELD();
        jump_if(progress);
    }
    return 0;
}

int main(void) { SHOW(protect(opaque(5), opaque(6))); }
