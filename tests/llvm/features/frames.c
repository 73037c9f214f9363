// Frames that need a frame pointer, a base pointer or large offsets.
// flags: -fstack-protector-strong
// has: type: variable-sized
// has: alignment: 128
// has: LOAD_STACK_GUARD
// has: isFrameAddressTaken: true
#include "common.h"

NOINLINE static uint64_t fill(void *memory, size_t size) {
    for (size_t at = 0; at < size; at++) ((unsigned char *)memory)[at] = at * 7 + size;
    trash();
    return digest(memory, size);
}

NOINLINE static uint64_t with_alloca(size_t size) {
    HOLD(size)
    uint64_t sum = 0;
    for (int i = 1; i < 4; i++) sum += fill(__builtin_alloca(size * i), size * i);
    return sum + HELD();
}

NOINLINE static uint64_t with_base_pointer(size_t size) {
    _Alignas(128) char aligned[40];
    HOLD(size)
    uint64_t sum = opaque((uintptr_t)aligned) % 128;
    for (int i = 1; i < 4; i++) {
        char array[size + i];
        sum += fill(array, sizeof array) + fill(aligned, sizeof aligned);
    }
    return sum + HELD();
}

NOINLINE static uint64_t with_large_frame(size_t size) {
    char large[70000], array[size];
    HOLD(size)
    return fill(large, sizeof large) + fill(array, size) + HELD();
}

NOINLINE static uint64_t with_far_slots(size_t size) {
    char large[70000];
    HOLD(size)
    return fill(large, sizeof large) + HELD();
}

/* Leaves, in which the frame pointer and the link register are free, unless something reads them. */
NOINLINE static uint64_t leaf(uint64_t seed) {
    HOLD(seed)
    return HELD();
}

NOINLINE static uint64_t inspects_frame(uint64_t seed) {
    HOLD(seed)
    void **record = __builtin_frame_address(0);
    int has_caller = __builtin_return_address(0) != 0;
    return HELD() + has_caller + (record[0] > (void *)record);
}

int main(void) {
    SHOW(with_alloca(opaque(33)));
    SHOW(with_base_pointer(opaque(50)));
    SHOW(with_large_frame(opaque(20)));
    SHOW(with_far_slots(opaque(21)));
    SHOW(leaf(opaque(8)));
    SHOW(inspects_frame(opaque(9)));
}
