/* Prints what CUDA shows this process: the number of devices, and which one device 0 is.
 *
 *     devices=1 pci=0000:03:00.0 uuid=GPU-01234567-89ab-cdef-0123-456789abcdef */
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

int main()
{
    int count = 0;
    cudaDeviceProp device{};
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess)
        status = cudaGetDeviceProperties(&device, 0);
    if (status != cudaSuccess) {
        std::fprintf(stderr, "which_gpu: %s\n", cudaGetErrorString(status));
        return EXIT_FAILURE;
    }

    std::printf("devices=%d pci=%04x:%02x:%02x.0 uuid=GPU", count, device.pciDomainID,
                device.pciBusID, device.pciDeviceID);
    for (size_t index = 0; index < sizeof device.uuid.bytes; index++) {
        const bool starts_group = index == 0 || (index >= 4 && index <= 10 && index % 2 == 0);
        std::printf("%s%02x", starts_group ? "-" : "",
                    static_cast<unsigned char>(device.uuid.bytes[index]));
    }
    std::putchar('\n');
    return EXIT_SUCCESS;
}
