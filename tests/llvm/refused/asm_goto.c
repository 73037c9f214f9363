// refused: `asm goto` is not supported
int is_zero(long value) {
    __asm__ goto("cbz %0, %l1" : : "r"(value) : : zero);
    return 0;
zero:
    return 1;
}
