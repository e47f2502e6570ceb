/*
 * Finding the functions that the probe stands in front of, and standing in front of dlsym.
 *
 * The CUDA runtime, which is usually linked statically, reaches the driver through dlsym and
 * cuGetProcAddress, and in no way that preloading would catch. dlsym learns its caller from the
 * return address, so for every other name the probe jumps to it, leaving no frame of its own.
 */
#include "probe/probe.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__)
#define OLDEST_GLIBC "GLIBC_2.2.5"
__asm__(".pushsection .text\n.globl dlsym\n.type dlsym, @function\ndlsym:\n.cfi_startproc\n"
        "endbr64\n"
        "push %rdi\n.cfi_adjust_cfa_offset 8\n"
        "push %rsi\n.cfi_adjust_cfa_offset 8\n"
        "push %rsi\n.cfi_adjust_cfa_offset 8\n"
        "call symbol_choose_lookup\n"
        "pop %rsi\n.cfi_adjust_cfa_offset -8\n"
        "pop %rsi\n.cfi_adjust_cfa_offset -8\n"
        "pop %rdi\n.cfi_adjust_cfa_offset -8\n"
        "jmp *%rax\n.cfi_endproc\n.size dlsym, .-dlsym\n.popsection\n");
#elif defined(__aarch64__)
#define OLDEST_GLIBC "GLIBC_2.17"
__asm__(".pushsection .text\n.globl dlsym\n.type dlsym, %function\ndlsym:\n.cfi_startproc\n"
        "hint 34\n"
        "stp x0, x1, [sp, -32]!\n.cfi_adjust_cfa_offset 32\n"
        "str x30, [sp, 16]\n.cfi_offset 30, -16\n"
        "bl symbol_choose_lookup\n"
        "mov x16, x0\n"
        "ldr x30, [sp, 16]\n.cfi_restore 30\n"
        "ldp x0, x1, [sp], 32\n.cfi_adjust_cfa_offset -32\n"
        "br x16\n.cfi_endproc\n.size dlsym, .-dlsym\n.popsection\n");
#else
#error "the probe needs a few instructions for this processor"
#endif

/* glibc 2.34 moved these, and gave them new versions. */
__asm__(".symver dlvsym, dlvsym@" OLDEST_GLIBC);
__asm__(".symver dladdr, dladdr@" OLDEST_GLIBC);
__asm__(".symver dlopen, dlopen@" OLDEST_GLIBC);
__asm__(".symver dlerror, dlerror@" OLDEST_GLIBC);

typedef void *lookup_function(void *handle, const char *name);
lookup_function *symbol_choose_lookup(const void *handle, const char *name);

union address {
    void *data;
    any_function *function;
};

/* A sanitizer calls dlsym before its own strncmp works. */
bool symbol_starts_with(const char *name, const char *prefix)
{
    while (*prefix && *name == *prefix) {
        name++;
        prefix++;
    }
    return !*prefix;
}

static lookup_function *real_lookup(void)
{
    static any_function *_Atomic real;
    if (!atomic_load(&real))
        atomic_store(&real, (union address){dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC)}.function);
    return (lookup_function *)atomic_load(&real);
}

static void *lookup_in_driver(void *handle, const char *name)
{
    union address found = {real_lookup()(handle, name)};
    if (found.data)
        found.function = cuda_wrap(name, found.function);
    return found.data;
}

lookup_function *symbol_choose_lookup(const void *handle, const char *name)
{
    const bool in_library = handle != RTLD_DEFAULT && handle != RTLD_NEXT;
    return in_library && record->hold_failures && cuda_is_watched(name) ? lookup_in_driver
                                                                        : real_lookup();
}

/* Python loads its extensions, and with them libmpi, where no global search finds them. */
static void *lookup_near(const char *name, const void *caller)
{
    Dl_info library;
    void *handle = caller && dladdr(caller, &library)
                       ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                       : NULL;
    void *found = handle ? real_lookup()(handle, name) : NULL;
    if (found && dladdr(found, &library)) {
        Dl_info probe;
        if (dladdr(&record, &probe) && probe.dli_fbase == library.dli_fbase)
            found = NULL;
    }
    /* After a tail call, the caller is whoever called the library that uses MPI. */
    static const char *const LIBRARIES[] = {"libmpi.so.40", "libmpi.so.12", "libpmix.so.2",
                                            "libmpi_mpifh.so.40", "libcuda.so.1"};
    for (size_t index = 0; caller && !found && index < sizeof LIBRARIES / sizeof *LIBRARIES;
         index++) {
        handle = dlopen(LIBRARIES[index], RTLD_LAZY | RTLD_NOLOAD);
        found = handle ? real_lookup()(handle, name) : NULL;
    }
    return found;
}

static void *lookup(void *scope, const char *name, const void *caller)
{
    void *found = real_lookup()(scope, name);
    if (found)
        return found;
    found = lookup_near(name, caller);
    /* The program must not find the probe's failures in its own next dlerror(). */
    dlerror();
    return found;
}

any_function *symbol_next(const char *name, const void *caller)
{
    return (union address){lookup(RTLD_NEXT, name, caller)}.function;
}

void *symbol_data(const char *name, const void *caller)
{
    return lookup(RTLD_DEFAULT, name, caller);
}

any_function *symbol_require(const char *name, const void *caller)
{
    any_function *next = symbol_next(name, caller);
    if (!next) {
        dprintf(STDERR_FILENO,
                "rankrun: the program calls %s, which no library defines; if it only does so "
                "because rankrun's probe has that name, use --on-failure none\n",
                name);
        _exit(127);
    }
    return next;
}
