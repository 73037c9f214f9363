// Vectors: tuples, their lanes, narrow classes, and values that live across calls.
// has: qqqq
// has: class: ddd
// has: TBXv16i8Four
// has: LD3i32
// has: fpr128_lo
// has: \.qsub1
#include <arm_neon.h>

#include "common.h"

static uint8_t in[1024], out[1024];

NOINLINE static void interleave(int count) {
    uint8x16x2_t sums = vld2q_u8(in);
    for (int i = 0; i < count; i++) {
        uint8x16x4_t quad = vld4q_u8(in + i * 64);
        uint8x16x3_t three = {{vaddq_u8(quad.val[3], sums.val[0]), quad.val[0], quad.val[1]}};
        sums.val[0] = vaddq_u8(sums.val[1], quad.val[2]);
        sums.val[1] = veorq_u8(three.val[0], quad.val[1]);
        if (i % 3 == 0) trash();
        vst3q_u8(out + i * 48, three);
        vst2q_u8(out + 512 + i * 32, sums);
    }
}

NOINLINE static void tables(int count) {
    uint8x16x4_t table = vld1q_u8_x4(in);
    uint8x8x3_t small = vld3_u8(in + 64);
    uint8x16_t index = vld1q_u8(in + 100);
    for (int i = 0; i < count; i++) {
        index = vqtbx4q_u8(index, table, vandq_u8(index, vdupq_n_u8(127)));
        uint8x16_t first = table.val[0];
        table.val[0] = table.val[3], table.val[3] = vaddq_u8(first, index);
        if (i & 1) trash();
        small.val[1] = vtbl3_u8(small, vshr_n_u8(vget_high_u8(index), 3));
        vst3_u8(out + i * 24, small);
    }
    vst1q_u8_x4(out + 512, table);
}

NOINLINE static void lanes(int count) {
    uint32x4x3_t rows = vld3q_u32((uint32_t *)in);
    uint16x4x4_t halves = vld4_dup_u16((uint16_t *)in + 9);
    for (int i = 0; i < count; i++) {
        rows = vld3q_lane_u32((uint32_t *)in + i * 5, rows, 2);
        rows.val[0] = vaddw_u16(vextq_u32(rows.val[1], rows.val[2], 1), halves.val[2]);
        halves = vld4_lane_u16((uint16_t *)in + i, halves, 1);
        vst4_lane_u16((uint16_t *)out + i * 4, halves, 1);
        if (i == 2) trash();
        vst3q_u32((uint32_t *)out + 32 + i * 12, rows);
    }
}

/* Only one lane of the tuple is ever defined. */
NOINLINE static uint32_t partly_defined(int count) {
    uint32x4x2_t pair;
    pair.val[1] = vld1q_u32((uint32_t *)in);
    for (int i = 0; i < count; i++) {
        trash();
        pair = vld2q_lane_u32((uint32_t *)in + i, pair, 3);
    }
    return vaddvq_u32(pair.val[1]);
}

#define ALL(X) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4) EIGHT(X, 5)
#define START(n) int32x4_t sum##n = vdupq_n_s32(n);
#define STEP(n) sum##n = vmlal_laneq_s16(sum##n, vld1_s16((int16_t *)in + n + i), factors, n % 8);
#define END(n) vst1q_s32((int32_t *)out + n * 4, sum##n);
NOINLINE static void accumulate(int count) {
    ALL(START)
    for (int i = 0; i < count; i++) {
        int16x8_t factors = vld1q_s16((int16_t *)in + i * 8);
        ALL(STEP)
    }
    ALL(END)
}

/* A double may stay in d8 to d15 across a call, and a vector may not. */
NOINLINE static uint64_t across_call(double scalar, float32x4_t vector, uint8x8_t half) {
    uint8x16_t widened = vcombine_u8(vadd_u8(half, half), vdup_n_u8(0));
    trash();
    vector = vfmaq_n_f32(vector, vector, scalar);
    trash();
    return vaddvq_f32(vector) * scalar + vaddlvq_u8(widened);
}

int main(void) {
    for (int i = 0; i < 1024; i++) in[i] = i * i / 7 + opaque(i);
    void (*const kernels[])(int) = {interleave, tables, lanes, accumulate};
    for (int i = 0; i < 4; i++) {
        kernels[opaque(i)](opaque(8));
        SHOW(digest(out, sizeof out));
    }
    SHOW(partly_defined(opaque(3)));
    SHOW(across_call(opaque(3), vcvtq_f32_u32(vmovl_u16(vld1_u16((uint16_t *)in + 40))), vld1_u8(in + 9)));
}
