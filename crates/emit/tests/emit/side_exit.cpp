// The handler of a side exit reads a register, and sets the result or throws.

#include <climits>
#include <cstdio>

extern "C" long f(long a, long b);

static bool throws;

// x0 is 32 words below `saved`, and x1 follows it.
extern "C" void handler(long *saved) {
  if (throws)
    throw saved[-31];
  saved[-32] = 100 + saved[-31];
}

int main() {
  long sum = f(2, 4);
  std::printf("%ld %ld", sum, f(LONG_MAX, 3));
  throws = true;
  try {
    f(LONG_MAX, 5);
  } catch (long b) {
    std::printf(" %ld\n", b);
  }
}
