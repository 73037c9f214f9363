/* Generated text for the workloads: words of uneven frequency, numbers and repeats. */
#include <stdio.h>
#include <string.h>

static unsigned next(unsigned bound) {
    static unsigned long long state = 7;
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    return (state >> 33) % bound;
}

static const char *word(void) {
    static char words[1024][12];
    char *letters = words[next(next(1024) + 1)];
    if (!letters[0])
        for (int at = next(9) + 1; at >= 0; at--) letters[at] = 'a' + next(next(26) + 1);
    return letters;
}

static inline void fill_with_text(char *text, size_t size) {
    for (size_t at = 0; at + 128 < size;) {
        unsigned kind = next(50), length = next(100);
        if (kind == 0 && at > 128)
            memcpy(text + at, text + next(at - 128), length), at += length;
        else if (kind < 4)
            at += sprintf(text + at, "%u\n", next(100000));
        else
            at = stpcpy(stpcpy(text + at, word()), " ") - text;
    }
}

static unsigned mix(unsigned sum, const void *data, size_t size) {
    for (size_t at = 0; at < size; at++) sum = sum * 31 + ((const unsigned char *)data)[at];
    return sum;
}
