/* Encodes a generated picture with and without loss, and decodes both. */
#include "src/webp/decode.h"
#include "src/webp/encode.h"
#include "text.h"

enum { SIDE = 320, SMALL_SIDE = 96, DECODINGS = 4 };
static uint8_t pixels[SIDE][SIDE][3];

static int decode(const uint8_t *file, size_t size) {
    for (int round = 0; round < DECODINGS; round++) {
        int width, height;
        uint8_t *decoded = WebPDecodeRGB(file, size, &width, &height);
        if (!decoded) return 1;
        if (!round) printf("%zu bytes, %08x %08x\n", size, mix(0, file, size), mix(0, decoded, 3 * width * height));
        WebPFree(decoded);
    }
    return 0;
}

int main(void) {
    /* Gradients, rings and tiles, some of them noisy. */
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) {
            int noise = (x / 24 + y / 40) % 3 ? 0 : next(24);
            pixels[y][x][0] = x / 2 + noise;
            pixels[y][x][1] = (x * x + y * y) / 97 % 200 + noise;
            pixels[y][x][2] = (x / 13 ^ y / 11) * 7;
        }
    uint8_t *lossy, *lossless;
    size_t lossy_size = WebPEncodeRGB(**pixels, SIDE, SIDE, 3 * SIDE, 80, &lossy);
    size_t lossless_size = WebPEncodeLosslessRGB(**pixels, SMALL_SIDE, SMALL_SIDE, 3 * SIDE, &lossless);
    return decode(lossy, lossy_size) || decode(lossless, lossless_size);
}
