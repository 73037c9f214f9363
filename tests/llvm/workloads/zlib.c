/* Deflates generated text at three levels, and inflates it. */
#include "text.h"
#include "zlib.h"

enum { SIZE = 1 << 19 };
static unsigned char input[SIZE], packed[2 * SIZE], output[SIZE];

int main(void) {
    fill_with_text((char *)input, SIZE);
    for (int level = 1; level <= 9; level += 4) {
        uLongf length = sizeof packed, size = SIZE;
        if (compress2(packed, &length, input, SIZE, level) != Z_OK) return 1;
        if (uncompress(output, &size, packed, length) != Z_OK || memcmp(input, output, SIZE)) return 2;
        printf("level %d: %lu bytes, %08x %08lx\n", level, length, mix(0, packed, length), crc32(0, output, SIZE));
    }
}
