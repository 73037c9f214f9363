/* Compresses generated text, records and noise with each strategy, and decompresses them. */
#include <stdio.h>
#include <string.h>

#include "zstd.h"

enum { SIZE = 1 << 20 };
static unsigned char input[SIZE], packed[ZSTD_COMPRESSBOUND(SIZE)], output[SIZE];
static unsigned long long state = 1;

static unsigned next(unsigned bound) {
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    return (state >> 33) % bound;
}

static void generate(void) {
    static char words[2048][12];
    for (int i = 0; i < 2048; i++)
        for (int j = next(9) + 1; j >= 0; j--) words[i][j] = 'a' + next(next(26) + 1);
    for (size_t at = 0, record = 0; at + 256 < SIZE;) {
        unsigned kind = next(100);
        if (kind < 90) {
            for (char *letter = words[next(next(next(2048) + 1) + 1)]; *letter;) input[at++] = *letter++;
            input[at++] = ' ';
        } else if (kind < 97) {
            unsigned fields[4] = {record++, next(4), 0xfeed0000 + next(256), 0};
            memcpy(input + at, fields, sizeof fields);
            at += sizeof fields;
        } else if (kind < 99 && at > 256) {
            size_t length = next(200);
            memcpy(input + at, input + next(at - 256), length);
            at += length;
        } else {
            for (int count = next(24); count > 0; count--) input[at++] = next(256);
        }
    }
}

int main(void) {
    /* The slower a level, the less it gets, so that none outweighs the others. */
    static const struct { int level, size; } runs[] = {
        {-3, SIZE}, {1, SIZE}, {3, SIZE}, {5, SIZE / 2}, {7, SIZE / 3}, {10, SIZE / 4}, {12, SIZE / 8}, {16, SIZE / 24}, {19, SIZE / 48},
    };
    generate();
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        size_t size = runs[i].size, length = ZSTD_compress(packed, sizeof packed, input, size, runs[i].level);
        if (ZSTD_isError(length)) return 1;
        memset(output, 0, size);
        if (ZSTD_decompress(output, size, packed, length) != size || memcmp(input, output, size)) return 2;
        unsigned sum = 0;
        for (size_t at = 0; at < length; at++) sum = sum * 31 + packed[at];
        printf("level %d: %zu to %zu bytes, %08x\n", runs[i].level, size, length, sum);
    }
    return 0;
}
