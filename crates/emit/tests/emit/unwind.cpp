// Throws through frames that overwrite every callee-saved register, and looks at those afterwards.
#include <cstdio>

extern "C" void ours(long throws);
extern "C" void thrower() { throw 7; }

static volatile long integers[8] = {1, 2, 3, 4, 5, 6, 7, 8};
static volatile double reals[8] = {1, 2, 3, 4, 5, 6, 7, 8};

#define EACH(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7)
#define LOAD(n) long i##n = integers[n]; double r##n = reals[n];
#define IS_KEPT(n) i##n == n + 1 && r##n == n + 1 &&

int main() {
    EACH(LOAD)
    try {
        ours(0);
        ours(1);
    } catch (int thrown) {
        std::printf("caught %d, %s\n", thrown, EACH(IS_KEPT) true ? "kept" : "lost");
    }
}
