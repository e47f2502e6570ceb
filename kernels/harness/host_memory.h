#ifndef KERNELS_HARNESS_HOST_MEMORY_H
#define KERNELS_HARNESS_HOST_MEMORY_H

/* The bytes that this host's ranks can fill together without being killed for it. */
double host_memory_available(void);

#endif
