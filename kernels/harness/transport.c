#include "harness/transport.h"

#include <dlfcn.h>
#include <string.h>

/* Asked at run time: the library in use need not be the one that this was compiled against, and
 * some libraries lack the function. */
static bool mpi_is_cuda_aware(void)
{
    const void *symbol = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    if (!symbol)
        return false;
    /* ISO C has no cast from an object pointer to a function pointer. */
    int (*query)(void);
    memcpy(&query, &symbol, sizeof query);
    return query() == 1;
}

enum transport transport_choose(const struct device *device)
{
    if (device->kind == DEVICE_CPU)
        return TRANSPORT_HOST;
    return job_all(mpi_is_cuda_aware()) ? TRANSPORT_CUDA_AWARE : TRANSPORT_STAGED;
}

const char *transport_name(enum transport transport)
{
    static const char *const names[] = {
        [TRANSPORT_HOST] = "host",
        [TRANSPORT_STAGED] = "staged",
        [TRANSPORT_CUDA_AWARE] = "cuda-aware",
    };
    return names[transport];
}
