/* NCCL, cuBLAS, cuFFT and NVML are loaded when they are needed, so a machine may lack any of them.
 */
#ifndef KERNELS_HARNESS_LIBRARY_H
#define KERNELS_HARNESS_LIBRARY_H

#include <stdbool.h>

/* Sets table.NAME, which has that function's type, and says whether the library has it. */
#define LIBRARY_LOAD(file, table, name) library_load(file, #name, &(table).name)

bool library_load(const char *file, const char *name, void *function_pointer);

/* For calls that return 0 on success. */
#define CHECK_LIBRARY(call) library_check((int)(call), #call, __FILE__, __LINE__)
void library_check(int status, const char *call, const char *file, int line);

#endif
