/* SVE2.1's predicates as counters, pairs of predicates, and tuples that must start at a multiple. */
#include <arm_sve.h>

void use(void);

void copy(const int8_t *from, int8_t *to, uint64_t count, svbool_t *first, svbool_t *second) {
    svcount_t counter = svwhilelt_c8((uint64_t)0, count, 4);
    svboolx2_t pair = svpext_lane_c8_x2(counter, 0);
    svint8x4_t four = svld1_x4(counter, from);
    use();
    svst1(counter, to, svset4(four, 1, svget4(four, 2)));
    *first = svget2(pair, 1), *second = svreinterpret_b(counter);
}
