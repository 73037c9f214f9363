// The epilogue restores x9 to x15, so the target of the tail call cannot be in one.
// configurations: O2 hardened
// prints: 6
#include <stdio.h>
#define PM __attribute__((preserve_most, noinline))
typedef __attribute__((preserve_most)) long (*fn)(long, long, long);
PM long add3(long a, long b, long c) { return a + b + c; }
struct s { volatile long a, b, c, d; fn volatile f; };
PM long go(struct s *p) {
  long a = p->a, b = p->b, c = p->c, d = p->d;
  fn f = p->f;
  p->a = d; p->b = c; p->c = b; p->d = a;
  return f(1, 2, 3);
}
int main(void) { struct s s = {1, 2, 3, 4, add3}; printf("%ld\n", go(&s)); return 0; }
