/* `value` is already in x0 at the first call, and no register can keep it for the second. */
void first(long), second(long);

void twice(long *from) {
    long value = *from;
    __asm__ volatile("" : "+r"(value) : : "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28");
    first(value);
    __asm__ volatile("" : : : "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28");
    second(value);
    first(0);
}
