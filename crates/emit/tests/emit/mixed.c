/* Calls `ours`, which calls `theirs`, and compares the result with the same work done in C. */
#include <math.h>
#include <stdio.h>

#define FORWARDS                                                                                  \
    long a0, double a1, int a2, float a3, signed char a4, double a5, short a6, float a7, long a8, \
        double a9, double a10, float a11, long a12, float a13, double a14, int a15,               \
        signed char a16, float a17, short a18, double a19
#define ALL a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, a18, a19

double ours(FORWARDS);

static double fold(double sum, double factor, const double all[20]) {
    for (int i = 0; i < 20; i++)
        sum = fma(sum, factor, all[i]);
    return sum;
}

double theirs(double a19, short a18, float a17, signed char a16, int a15, double a14, float a13,
              long a12, float a11, double a10, double a9, long a8, float a7, short a6, double a5,
              signed char a4, float a3, int a2, double a1, long a0) {
    return fold(0, 1.25, (double[]){ALL}) / 0x1p24;
}

static double expected(FORWARDS) {
    return fold(fold(0, 1.25, (double[]){ALL}) / 0x1p24, 3, (double[]){ALL});
}

#define ARGUMENTS                                                                                \
    -1, 2.5, -3, 4.25f, -5, 6.5, -700, 8.25f, 9, 10.5, 11.5, 12.25f, -5000000000, 14.25f, 15.5, \
        16, -17, 18.25f, -1900, 20.25

int main(void) {
    puts(ours(ARGUMENTS) == expected(ARGUMENTS) ? "same" : "different");
    return 0;
}
