/* Compresses generated text quickly and at three high levels, and decompresses it. */
#include "lz4hc.h"
#include "text.h"

enum { SIZE = 1 << 19 };
static char input[SIZE], packed[2 * SIZE], output[SIZE];

int main(void) {
    fill_with_text(input, SIZE);
    for (int level = 0; level <= 12; level += 4) {
        int size = level < 12 ? SIZE : SIZE / 4;
        int length = level ? LZ4_compress_HC(input, packed, size, sizeof packed, level)
                           : LZ4_compress_default(input, packed, size, sizeof packed);
        if (LZ4_decompress_safe(packed, output, length, SIZE) != size || memcmp(input, output, size)) return 1;
        printf("level %d: %d bytes, %08x\n", level, length, mix(0, packed, length));
    }
}
