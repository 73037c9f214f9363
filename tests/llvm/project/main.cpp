#include <iostream>
#include <stdexcept>
#include <string>

extern "C" long apply(long (*function)(long), long count);

static long square(long value) {
    if (value > 5) throw std::range_error("no " + std::to_string(value));
    return value * value;
}

int main() try {
    std::cout << apply(square, 4) << ", ";
    apply(square, 9);
} catch (const std::exception &error) {
    std::cout << error.what() << '\n';
}
