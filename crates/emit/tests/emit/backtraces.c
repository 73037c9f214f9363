// Plants a breakpoint on every instruction from `f` to `end`, and calls `f` until it has met them all.
// At each it has libgcc unwind, and compares the frames with what the registers held at the calls in
// progress.

#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unwind.h>

enum { BRK = 0xd4200000, MAX_WORDS = 1 << 14, MAX_RUNS = 10000 };

extern uint32_t f[], end[];

struct call {
    uint64_t back, sp, x[11], d[8]; // x19-x29, d8-d15
};

static uint32_t original[MAX_WORDS], *previous;
static char is_checked[MAX_WORDS];
static struct call calls[8];
static int depth, unchecked;

long add_one(long n) { return n + 1; }

static void set_word(uint32_t *place, uint32_t word) {
    *place = word;
    __builtin___clear_cache((char *)place, (char *)(place + 1));
}

static void fail(const char *what, int number) {
    printf("at f+%#x: %s %d is wrong\n", 4 * (unsigned)(previous - f), what, number);
    exit(0);
}

struct walk {
    int has_passed_handler, left;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *data) {
    struct walk *walk = data;
    if (!walk->has_passed_handler) {
        walk->has_passed_handler = _Unwind_GetIP(frame) == (uint64_t)previous;
        return _URC_NO_REASON;
    }
    const struct call *call = &calls[--walk->left];
    if (_Unwind_GetIP(frame) != call->back) fail("the return address of call", walk->left);
    if (_Unwind_GetCFA(frame) != call->sp) fail("the sp of call", walk->left);
    for (int n = 0; n < 11; n++)
        if (_Unwind_GetGR(frame, 19 + n) != call->x[n]) fail("x", 19 + n);
    for (int n = 0; n < 8; n++)
        if (_Unwind_GetGR(frame, 72 + n) != call->d[n]) fail("d", 8 + n);
    return walk->left ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static int is_call(const uint32_t *place) { return original[place - f] >> 26 == 0x25; }

// Only the breakpoints that follow the calls are planted again.
static void replant(void) {
    if (previous && (previous == f || is_call(previous) || is_call(previous - 1)))
        set_word(previous, BRK);
}

static void push_call(const mcontext_t *cpu, uint64_t back) {
    struct call *call = &calls[depth++];
    call->back = back, call->sp = cpu->sp;
    memcpy(call->x, &cpu->regs[19], sizeof call->x);
    const struct fpsimd_context *vectors = (const void *)cpu->__reserved;
    for (int n = 0; n < 8; n++) call->d[n] = vectors->vregs[8 + n];
}

static void on_breakpoint(int signal, siginfo_t *info, void *context) {
    const mcontext_t *cpu = &((ucontext_t *)context)->uc_mcontext;
    uint32_t *pc = (uint32_t *)cpu->pc;
    if (pc == f) push_call(cpu, cpu->regs[30]);
    if (cpu->pc == calls[depth - 1].back) depth--;
    replant();
    set_word(previous = pc, original[pc - f]);

    if (!is_checked[pc - f]) {
        is_checked[pc - f] = 1, unchecked--;
        struct walk walk = {0, depth};
        _Unwind_Backtrace(visit, &walk);
        if (walk.left) fail("the number of frames, which is not", depth);
    }
    if (is_call(pc)) push_call(cpu, cpu->pc + 4);
}

int main(int argc, char **argv) {
    long functions = atol(argv[1]);
    uintptr_t first_page = (uintptr_t)f & -4096;
    if (end - f > MAX_WORDS ||
        mprotect((void *)first_page, (uintptr_t)end - first_page, PROT_READ | PROT_WRITE | PROT_EXEC))
        return 1;
    struct sigaction action = {.sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO};
    sigaction(SIGTRAP, &action, NULL);
    for (uint32_t *place = f; place < end; place++) {
        original[place - f] = *place;
        // Padding and the entries of jump tables are small numbers.
        if ((int32_t)*place == (int16_t)*place) continue;
        set_word(place, BRK);
        unchecked++;
    }
    // The low bits decide first, so a run that keeps those of a fruitful one gets as far as that.
    static long fruitful[MAX_WORDS][2];
    for (int run = 0, count = 0; unchecked > 0 && run < MAX_RUNS; run++) {
        long bits = random() << 31 | random(), function = run % functions;
        if (count > 0 && random() % 4 > 0) {
            long *earlier = fruitful[random() % count], kept = (1L << random() % 24) - 1;
            bits = (bits & ~kept) | (earlier[0] & kept), function = earlier[1];
        }
        int before = unchecked;
        ((long (*)(long, long))f)(bits, function);
        replant();
        previous = NULL, depth = 0;
        if (unchecked < before) fruitful[count][0] = bits, fruitful[count++][1] = function;
    }
    printf("%d instructions unchecked\n", unchecked);
}
