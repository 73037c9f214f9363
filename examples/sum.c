long weigh(long item);

long sum(const long *items, unsigned count) {
    long total = 0;
    for (unsigned i = 0; i < count; i++) total += weigh(items[i]) * 100003;
    return total;
}

double half(double x) { return x / 2; }
