/* Runs single instructions for qemu.rs. Standard input holds the size of the code, the code, and
 * then for each case an entry point and a state. Each state afterwards goes to standard output. */
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CODE = 0x20000000, DATA = 0x30000000, TRAPPED = 99 };

struct state {
    uint64_t general[8], sp, nzcv, path, link;
    uint8_t vectors[8][16], memory[96];
};

/* Loads the registers, calls `entry`, and stores them. x9 to x12 are out of the cases' reach. */
void run_case(struct state *state, uint64_t entry);
__asm__("run_case:\n"
        "  mov x9, x0; mov x10, x1; mov x11, sp; mov x12, x30\n"
        "  ldp x0, x1, [x9, #64]; mov sp, x0; lsl x1, x1, #28; msr nzcv, x1\n"
        "  ldp x0, x1, [x9]; ldp x2, x3, [x9, #16]; ldp x4, x5, [x9, #32]; ldp x6, x7, [x9, #48]\n"
        "  ldp q30, q31, [x9, #96]; ldp q0, q1, [x9, #128]\n"
        "  ldp q2, q3, [x9, #160]; ldp q4, q5, [x9, #192]\n"
        "  blr x10\n"
        "  stp x0, x1, [x9]; stp x2, x3, [x9, #16]; stp x4, x5, [x9, #32]; stp x6, x7, [x9, #48]\n"
        "  stp q30, q31, [x9, #96]; stp q0, q1, [x9, #128]\n"
        "  stp q2, q3, [x9, #160]; stp q4, q5, [x9, #192]\n"
        "  mov x0, sp; mrs x1, nzcv; lsr x1, x1, #28; stp x0, x1, [x9, #64]\n"
        "  stp x8, x30, [x9, #80]; mov sp, x11; ret x12\n");

static sigjmp_buf after_trap;

static void on_trap(int number) { siglongjmp(after_trap, number); }

static void require(int holds, const char *what) {
    if (!holds) {
        perror(what);
        exit(1);
    }
}

/* A case's stack pointer is wild, so signals get a stack of their own. */
static void catch_traps(void) {
    static char stack[1 << 18];
    struct sigaction action = {.sa_handler = on_trap, .sa_flags = SA_ONSTACK | SA_NODEFER};
    require(!sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL), "sigaltstack");
    require(!sigaction(SIGTRAP, &action, NULL) && !sigaction(SIGILL, &action, NULL), "sigaction");
}

static char *map(uintptr_t address, size_t size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    char *start = mmap((void *)address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    require(start != MAP_FAILED, "mmap");
    return start;
}

int main(void) {
    static struct state state;
    static uint64_t size, entry;
    require(fread(&size, sizeof size, 1, stdin), "reading the size");
    char *code = map(CODE, size), *data = map(DATA, sizeof state.memory);
    require(fread(code, size, 1, stdin), "reading the code");
    require(!mprotect(code, size, PROT_READ | PROT_EXEC), "mprotect");
    __builtin___clear_cache(code, code + size);
    catch_traps();

    while (fread(&entry, sizeof entry, 1, stdin)) {
        require(fread(&state, sizeof state, 1, stdin), "reading a state");
        memcpy(data, state.memory, sizeof state.memory);
        if (sigsetjmp(after_trap, 0))
            state.path = TRAPPED;
        else
            run_case(&state, entry);
        memcpy(state.memory, data, sizeof state.memory);
        require(fwrite(&state, sizeof state, 1, stdout), "writing a state");
    }
    return 0;
}
