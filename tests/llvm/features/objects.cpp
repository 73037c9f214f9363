// C++ without exceptions: virtual calls, thunks, lambdas, guarded statics and thread-local objects.
// flags: -fno-exceptions -fno-rtti
// has: __cxa_guard_acquire
// has: _ZThn
#include "common.h"

struct Named {
    virtual uint64_t name() const = 0;
};

struct Shape {
    virtual double area(double scale) const = 0;
    virtual ~Shape() = default;
};

template <int Sides> struct Polygon : Named, Shape {
    uint64_t lengths[Sides];
    NOINLINE explicit Polygon(uint64_t seed) {
        for (auto &length : lengths) length = seed = seed * 5 % 97;
    }
    uint64_t name() const override { return Sides * lengths[0]; }
    NOINLINE double area(double scale) const override {
        double sum = 0;
        for (auto length : lengths) sum += length * scale, trash();
        return sum;
    }
};

struct Counter {
    uint64_t &total;
    NOINLINE ~Counter() { total = total * 3 + 1; }
};

template <typename Less> NOINLINE void sort(uint64_t *first, uint64_t *last, Less less) {
    for (auto *next = first; next != last; ++next)
        for (auto *at = next; at != first && less(*at, at[-1]); --at) {
            auto moved = *at;
            *at = at[-1], at[-1] = moved;
        }
}

NOINLINE static uint64_t measure(uint64_t seed) {
    static Polygon<3> triangle(seed);
    thread_local Polygon<5> pentagon(seed + 1);
    HOLD(seed)
    uint64_t total = 0;
    Shape *shapes[] = {&triangle, &pentagon, new Polygon<12>(seed)};
    for (uint64_t i = 0; i < 6; i++) {
        Counter counter{total};
        total += shapes[opaque(i % 3)]->area(i + 0.5);
    }
    delete shapes[2];
    sort(pentagon.lengths, pentagon.lengths + 5, [&](auto a, auto b) { return (a ^ total) < (b ^ total); });
    return total + pentagon.name() + HELD();
}

int main() {
    SHOW(measure(opaque(3)));
    SHOW(measure(opaque(4)));
}
