#include "harness/library.h"

#include "harness/job.h"

#include <dlfcn.h>
#include <string.h>

bool library_load(const char *file, const char *name, void *function_pointer)
{
    void *library = dlopen(file, RTLD_LAZY);
    const void *symbol = library ? dlsym(library, name) : NULL;
    /* ISO C has no cast from an object pointer to a function pointer. */
    memcpy(function_pointer, &symbol, sizeof symbol);
    return symbol;
}

void library_check(int status, const char *call, const char *file, int line)
{
    if (status != 0)
        job_abort("%s:%d: error %d, from %s", file, line, status, call);
}
