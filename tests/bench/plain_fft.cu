/* Prints the seconds that 10 transforms by a plain cuFFT 3-D plan of 512^3 take, on random data. */
#include <chrono>
#include <cstdio>
#include <cufft.h>

constexpr int edge = 512;
constexpr unsigned values = edge * edge * edge;

__global__ void fill(cufftComplex *input)
{
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned bits = (index * 2654435761U) ^ (index * index * 40503U);
    input[index] = {static_cast<float>(bits & 0xffff) / 65536,
                    static_cast<float>(bits >> 16) / 65536};
}

int main()
{
    cufftComplex *input = nullptr;
    cufftHandle plan = 0;
    if (cudaMalloc(&input, 2 * sizeof *input * values) != cudaSuccess ||
        cufftPlan3d(&plan, edge, edge, edge, CUFFT_C2C) != CUFFT_SUCCESS)
        return 1;
    fill<<<values / 256, 256>>>(input);
    bool worked = cufftExecC2C(plan, input, input + values, CUFFT_FORWARD) == CUFFT_SUCCESS &&
                  cudaDeviceSynchronize() == cudaSuccess;
    const auto start = std::chrono::steady_clock::now();
    for (int repeat = 0; worked && repeat < 10; repeat++)
        worked = cufftExecC2C(plan, input, input + values, CUFFT_FORWARD) == CUFFT_SUCCESS;
    if (!worked || cudaDeviceSynchronize() != cudaSuccess)
        return 1;
    std::printf("%.6f\n",
                std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}
