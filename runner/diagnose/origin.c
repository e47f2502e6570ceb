#include "diagnose/origin.h"

#include "base/path.h"

#include <fnmatch.h>

static bool matches(const char *text, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, text, 0) != 0)
        patterns++;
    return *patterns;
}

bool origin_is_system_module(const char *path)
{
    static const char *const PLACES[] = {
        "/usr/lib*",       "/lib/*", "/lib64/*",          "/usr/bin/*",
        "/bin/*",          "[[]*",   "*/site-packages/*", "*/dist-packages/*",
        "*/lib-dynload/*", NULL};
    /* Sites install these anywhere. */
    static const char *const NAMES[] = {"librankrun-probe.so*",
                                        "ld-*",
                                        "lib[cm].so*",
                                        "lib[cm]-2.*",
                                        "libpthread*",
                                        "libstdc++*",
                                        "libc++*",
                                        "libgcc_s*",
                                        "libgfortran*",
                                        "libgomp*",
                                        "libomp.so*",
                                        "libiomp*",
                                        "lib[atl]san.so*",
                                        "libubsan*",
                                        "libmpi.so*",
                                        "libmpi_*",
                                        "libopen-*",
                                        "libpmix*",
                                        "libprrte*",
                                        "mca_*",
                                        "libmca_*",
                                        "libuc[cmpst].so*",
                                        "libuc[cmpst]_*",
                                        "libfabric*",
                                        "libevent*",
                                        "libhwloc*",
                                        "libcuda*",
                                        "libcublas*",
                                        "libcufft*",
                                        "libcudnn*",
                                        "libcusparse*",
                                        "libcusolver*",
                                        "libcurand*",
                                        "libnvidia*",
                                        "libnccl*",
                                        "libpython*",
                                        "python",
                                        "python[23]*",
                                        "libffi*",
                                        "compute-sanitizer",
                                        "ncu",
                                        "nsys*",
                                        "libsanitizer-*",
                                        "vgpreload_*",
                                        "memcheck-*",
                                        NULL};
    return matches(path, PLACES) || matches(path_name(path), NAMES);
}

bool origin_is_system_source(const char *path)
{
    static const char *const PLACES[] = {"/usr/include/*",
                                         "/usr/lib/*",
                                         "*/include/c++/*",
                                         "*/lib/gcc/*/include/*",
                                         "*/targets/*-linux/include/*",
                                         "*/cuda*/include/*",
                                         "*/tmpxft_*",
                                         "*/site-packages/*",
                                         "*/dist-packages/*",
                                         "*/lib/python[23]*",
                                         "<frozen *",
                                         NULL};
    return matches(path, PLACES);
}

bool origin_is_system_function(const char *name)
{
    static const char *const NAMES[] = {"_start",
                                        "__libc_*",
                                        "cuda[A-Z]*",
                                        "__cuda*",
                                        "libcudart_static_*",
                                        "__device_stub_*",
                                        "__asan*",
                                        "__sanitizer*",
                                        "__interceptor*",
                                        "nccl[A-Z]*",
                                        NULL};
    return matches(name, NAMES);
}
