/* Compiles TinyCC with TinyCC, and prints a hash of the object file. */
#include <stdlib.h>

#include "tcc-0.9.27/libtcc.h"
#include "text.h"

int main(int argc, char **argv) {
    char path[] = "/tmp/tcc-XXXXXX";
    if (mkstemp(path) < 0) return 1;
    TCCState *tcc = tcc_new();
    tcc_set_options(tcc, "-nostdinc -w -Itcc-0.9.27/include -I/usr/aarch64-linux-gnu/include");
    tcc_set_options(tcc, "-I/usr/include/aarch64-linux-gnu -I/usr/include");
    for (int at = 1; at < argc; at++) tcc_set_options(tcc, argv[at]);
    tcc_set_output_type(tcc, TCC_OUTPUT_OBJ);
    int failed = tcc_add_file(tcc, "tcc-0.9.27/libtcc.c") || tcc_output_file(tcc, path);

    static char object[1 << 22];
    size_t size = fread(object, 1, sizeof object, fopen(path, "rb"));
    remove(path);
    printf("%zu bytes, %08x\n", size, mix(0, object, size));
    return failed;
}
