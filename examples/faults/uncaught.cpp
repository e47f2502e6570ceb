/* Rank 1 throws, and nothing catches. */
#include <mpi.h>
#include <stdexcept>

namespace solver
{
void check(int rank)
{
    if (rank == 1)
        throw std::runtime_error("the matrix is singular"); /* here */
}
} // namespace solver

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    solver::check(rank);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
