// LLVM addresses the small locals from one base register, so they must keep their distances.
// configurations: O2 hardened
// prints: 1 2 3
#include <stdio.h>
__attribute__((noinline)) void use(void *p) { __asm__ volatile("" :: "r"(p) : "memory"); }
__attribute__((noinline)) void show(char *a, char *b, char *c) { printf("%d %d %d\n", *a, *b, *c); }
int main(int argc, char **argv) {
  char a, b, c, path[4096];
  use(path);
  a = 1; b = 2; c = 3;
  show(&a, &b, &c);
  return argc - 1;
}
