// Variable arguments, and more arguments than registers.
// has: hasVAStart: +true
// has: from %fixed-stack
#include <stdarg.h>

#include "common.h"

struct pair { double x, y; };

NOINLINE static uint64_t walk(const char *kinds, va_list list) {
    uint64_t sum = 0;
    for (; *kinds; kinds++, trash()) {
        if (*kinds == 'i') sum = sum * 7 + va_arg(list, int);
        if (*kinds == 'l') sum = sum * 7 + va_arg(list, uint64_t);
        if (*kinds == 'd') sum = sum * 7 + (uint64_t)va_arg(list, double);
        if (*kinds == 'p') sum = sum * 7 + (uint64_t)va_arg(list, struct pair).y;
    }
    return sum;
}

NOINLINE static uint64_t twice(const char *kinds, ...) {
    va_list list, copy;
    HOLD(*kinds)
    va_start(list, kinds);
    va_copy(copy, list);
    uint64_t sum = walk(kinds, list) + va_arg(copy, int);
    va_end(copy);
    va_end(list);
    return sum + HELD();
}

NOINLINE uint64_t many(long a, long b, long c, long d, long e, long f, long g, long h, long i, int j, char k, long l) {
    HOLD(i + j)
    trash();
    uint64_t sum = HELD() + a + b * c + d * e + f * g + h * i;
    trash();
    return sum + j * k + l;
}

int main(void) {
    struct pair pair = {1.5, opaque(9)};
    SHOW(twice("ildpildpildpildpild", 1, opaque(2), 3.0, pair, 4, opaque(5), 6.0, pair, 7, opaque(8), 9.0,
               pair, 10, opaque(11), 12.0, pair, 13, opaque(14), 15.0));
    SHOW(many(1, 2, 3, 4, 5, 6, 7, 8, opaque(9), 10, 11, opaque(12)));
}
