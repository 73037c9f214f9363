// flags: --target=aarch64-pc-windows-msvc
// refused: Windows has conventions of its own
int callee(int);
int caller(int value) { return callee(value) + value; }
