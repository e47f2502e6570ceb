/* Finds the centre of mass of a rod whose cells are divided among the ranks. It has a planted bug:
 * it is right on one rank and wrong on two. find_bug.gdb shows why.
 *
 *     nvcc -g -G -ccbin mpicxx centre_of_mass.cu -o centre_of_mass
 *     rankrun -n 2 --gpu-share --gdb-script find_bug.gdb ./centre_of_mass */
#include <cstdio>
#include <cuda_runtime.h>
#include <mpi.h>
#include <vector>

constexpr long CELLS = 1L << 25;

/* `mass` holds this rank's `count` cells, which start at cell `first` of the rod. */
__global__ void add_moments(const double *mass, long first, long count, double *moment)
{
    double sum = 0;
    const long stride = gridDim.x * blockDim.x;
    for (long local = blockIdx.x * blockDim.x + threadIdx.x; local < count; local += stride) {
        const long cell = first + local;
        sum += mass[cell] * (static_cast<double>(cell) + 0.5);
    }
    atomicAdd(moment, sum);
}

static void check(cudaError_t status)
{
    if (status == cudaSuccess)
        return;
    std::fprintf(stderr, "centre_of_mass: %s\n", cudaGetErrorString(status));
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static double moment_of_piece(long first, long count)
{
    const std::vector<double> uniform(static_cast<size_t>(count), 1.0 / CELLS);
    const size_t bytes = uniform.size() * sizeof(double);
    double *mass = nullptr;
    double *total = nullptr;
    check(cudaMalloc(&mass, bytes));
    check(cudaMalloc(&total, sizeof *total));
    check(cudaMemcpy(mass, uniform.data(), bytes, cudaMemcpyHostToDevice));
    check(cudaMemset(total, 0, sizeof *total));

    add_moments<<<64, 256>>>(mass, first, count, total);
    check(cudaGetLastError());

    double moment = 0;
    check(cudaMemcpy(&moment, total, sizeof moment, cudaMemcpyDeviceToHost));
    check(cudaFree(total));
    check(cudaFree(mass));
    return moment;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    const long first = CELLS * rank / ranks;
    double moment = moment_of_piece(first, CELLS * (rank + 1) / ranks - first);
    MPI_Allreduce(MPI_IN_PLACE, &moment, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        std::printf("the centre is at %.6f of the length\n", moment / CELLS);
    MPI_Finalize();
}
