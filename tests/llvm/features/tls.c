// Thread-local variables in each model. A descriptor call keeps nearly every register.
// flags: -fPIC
// has: TLSDESC_CALLSEQ
// has: MOVbaseTLS
#include "common.h"

__thread uint64_t general = 5;
static __thread uint32_t local[4] = {1, 2, 3, 4};
__thread __attribute__((tls_model("initial-exec"))) double initial = 2.5;
__thread __attribute__((tls_model("local-exec"))) uint16_t nearest = 9;

NOINLINE static uint64_t update(uint64_t a, uint64_t b, double c) {
    HOLD(a)
    for (unsigned i = 0; i < b; i++) {
        if (i & 1) general = general * a + local[i & 3];
        else local[i >> 1 & 3] += nearest++;
        if (i % 3 == 0) trash();
        initial += c;
    }
    return HELD() + general + a * b + (uint64_t)(initial * c);
}

int main(void) { SHOW(update(opaque(3), opaque(10), opaque(4))); }
