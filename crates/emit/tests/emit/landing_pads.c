// A program without a C library, whose start files may lack the property note.

long ours(long index);
long (*hidden(void))(long);

static void leave(long status) {
  register long x0 __asm__("x0") = status;
  register long x8 __asm__("x8") = 93;
  __asm__ volatile("svc 0" : : "r"(x0), "r"(x8));
}

void _start(void) {
  long (*volatile through)(long) = ours;
#ifdef PAST_THE_PAD
  through = (long (*)(long))((char *)ours + 4);
#endif
  leave(through(0) + through(1) + through(2) + hidden()(1) != 35);
}
