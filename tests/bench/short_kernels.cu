/*
 * Prints the microseconds that an empty kernel's launch takes in a long loop of them. With an
 * argument, prints the time of day instead and has a kernel fault.
 */
#include <stdio.h>
#include <time.h>

enum {
    LAUNCHES = 50000
};

__global__ void copy_from(float *cell, long offset)
{
    if (offset)
        *cell = 1 + cell[offset];
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **)
{
    float *cell = NULL;
    double start = 0;
    cudaMalloc(&cell, sizeof *cell);
    for (int launch = -1000; launch < LAUNCHES && argc == 1; launch++) {
        if (launch == 0) {
            cudaDeviceSynchronize();
            start = now();
        }
        copy_from<<<1, 1>>>(cell, 0);
    }
    if (argc > 1) {
        printf("fault at %.6f\n", now());
        fflush(stdout);
        copy_from<<<1, 1>>>(cell, 1L << 40);
    }
    if (cudaDeviceSynchronize() != cudaSuccess)
        return 1;
    printf("%.4f\n", (now() - start) * 1e6 / LAUNCHES);
    return 0;
}
