/* Compresses made-up text at levels that use different match finders, and restores it. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "zstd.h"

enum { SIZE = 1 << 18 };
static char text[SIZE], packed[ZSTD_COMPRESSBOUND(SIZE)], restored[SIZE];

/* Words from a vocabulary of 4096, of which some are far more common than others. */
static void write_text(void) {
    uint32_t seed = 1;
    for (size_t at = 0; at < SIZE;) {
        seed = seed * 1664525 + 1013904223;
        uint32_t word = ((seed >> 20 >> (seed >> 8 & 7)) + 1) * 2654435761u;
        for (int letters = 2 + word % 6; letters > 0 && at < SIZE; letters--, word /= 23)
            text[at++] = 'a' + word % 23;
        if (at < SIZE) text[at++] = ' ';
    }
}

int main(void) {
    static const int LEVELS[] = {1, 3, 6, 9, 16};
    write_text();
    for (size_t i = 0; i < sizeof LEVELS / sizeof *LEVELS; i++) {
        size_t size = ZSTD_compress(packed, sizeof packed, text, SIZE, LEVELS[i]);
        if (ZSTD_isError(size) || ZSTD_decompress(restored, SIZE, packed, size) != SIZE ||
            memcmp(text, restored, SIZE)) {
            fprintf(stderr, "level %d does not restore the text\n", LEVELS[i]);
            return 1;
        }
        uint32_t hash = 0;
        for (size_t at = 0; at < size; at++) hash = hash * 31 + (unsigned char)packed[at];
        printf("level %d: %zu bytes, hash %08x\n", LEVELS[i], size, hash);
    }
    return 0;
}
