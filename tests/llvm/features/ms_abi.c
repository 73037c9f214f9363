// configurations: O2
// prints: 28
// refused as MIR: a variadic `ms_abi` function is not supported
#include <stdio.h>
__attribute__((ms_abi, noinline)) long sum(int n, ...) {
  __builtin_ms_va_list ap; __builtin_ms_va_start(ap, n);
  long s = 0;
  while (n--) { s += __builtin_va_arg(ap, long); fflush(stdout); }
  __builtin_ms_va_end(ap);
  return s;
}
int main(void) { printf("%ld\n", sum(7, 1L, 2L, 3L, 4L, 5L, 6L, 7L)); return 0; }
