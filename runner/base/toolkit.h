/* Finds debuggers and tools, which the CUDA toolkit often keeps off PATH. */
#ifndef RANKRUN_BASE_TOOLKIT_H
#define RANKRUN_BASE_TOOLKIT_H

/*
 * Looks in `folders` (colon-separated, may be NULL), on PATH, and in the toolkit. Returns an
 * absolute path, which the caller frees, or NULL.
 */
char *toolkit_find(const char *name, const char *folders);
/* The NVIDIA driver's, which the caller frees, or NULL. */
char *toolkit_driver_version(void);

#endif
