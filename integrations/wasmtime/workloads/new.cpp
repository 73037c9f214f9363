// All that meshoptimizer needs of a C++ library.
#include <stdlib.h>

void *operator new(size_t size) { return malloc(size); }
void operator delete(void *memory) noexcept { free(memory); }
