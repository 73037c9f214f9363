// flags: --target=x86_64-linux-gnu
// refused: is not little-endian AArch64
int identity(int value) { return value; }
