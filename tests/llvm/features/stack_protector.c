// flags: -fstack-protector-strong
// configurations: O2
// prints: flag is below the buffer
#include <stdio.h>
#include <string.h>
__attribute__((noinline)) void show(void *buf, void *flag) { printf("flag is %s the buffer\n", (char *)flag > (char *)buf ? "ABOVE (an overflow reaches it)" : "below"); }
int main(void) { long flag; char buf[64]; show(buf, &flag); return 0; }
