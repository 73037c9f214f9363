// configurations: O2 Os
// refused as MIR: a jump table in a function with inline assembly is not supported
int printf(const char *, ...);

#define CASE(n) case n: __asm__("add %w0, %w0, #" #n : "+r"(sum)); break;
#define FOUR(p) CASE(p##0) CASE(p##1) CASE(p##2) CASE(p##3)

int main(int count, char **words) {
    int sum = 0;
    for (int step = 0; step < 50 * count; step++)
        switch (step) { FOUR(1) FOUR(2) FOUR(3) FOUR(4) }
    printf("%d\n", sum);
}
