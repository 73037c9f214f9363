/* Searches generated text for patterns, by backtracking and with the DFA matcher. */
#include "pcre2.h"
#include "text.h"

enum { SIZE = 1 << 13, COMPILATIONS = 100 };
static char text[SIZE];

static const char *const patterns[] = {
    "\\b(\\w)\\w*\\1\\b",
    "(?i)(?:abc|bad|cab|dab|ace)[a-h]+",
    "^\\d{2,4}$|\\d+(?=\\n[a-c])",
    "(\\w+) (\\w+) (?:\\w+ ){0,3}?\\2",
    "(*UTF)(*UCP)\\p{L}{7,}\\s+[^aeiou\\s]+",
    "(?<![a-f])(?<word>[a-f]{2}(?&word)?[g-z])",
    "a.*?b.*?z",
};

static void search(const pcre2_code *code, int is_dfa) {
    static int workspace[4096];
    pcre2_match_data *data = pcre2_match_data_create(32, NULL);
    size_t *found = pcre2_get_ovector_pointer(data), size = strlen(text) >> 2 * is_dfa;
    unsigned count = 0, sum = 0, options = PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY;
    for (size_t at = 0;; at = found[1], count++) {
        PCRE2_SPTR subject = (PCRE2_SPTR)text;
        int result = is_dfa ? pcre2_dfa_match(code, subject, size, at, options, data, NULL, workspace, 4096)
                            : pcre2_match(code, subject, size, at, options, data, NULL);
        if (result < 0) break;
        sum = mix(sum, found, 2 * sizeof *found);
    }
    printf("%u matches, %08x\n", count, sum);
    pcre2_match_data_free(data);
}

int main(void) {
    fill_with_text(text, SIZE);
    for (size_t at = 0; at < sizeof patterns / sizeof *patterns; at++) {
        pcre2_code *code = NULL;
        for (int round = 0; round < COMPILATIONS; round++) {
            int error;
            size_t offset;
            pcre2_code_free(code);
            code = pcre2_compile((PCRE2_SPTR)patterns[at], PCRE2_ZERO_TERMINATED, PCRE2_MULTILINE, &error, &offset, NULL);
            if (!code) return 1;
        }
        search(code, 0);
        search(code, 1);
    }
}
