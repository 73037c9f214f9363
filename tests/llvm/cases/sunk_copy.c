// The copies into callee-saved registers sink past the branch. With -g, the tail call's block must
// not name those registers: they hold the caller's values there, and would need a frame.
int quick(int, long, int);
int slow(int, long, int);

static inline int forward(int a, long b, int c) { return quick(a, b, c); }

int choose(int a, long b, int c, int flags) {
    if (!(flags & 2)) return forward(a, b, c);
    int sum = 0;
    for (int i = 0; i < flags; i++) sum += slow(a, b, c) + a;
    return sum ? sum : quick(a, b, c) + c;
}
