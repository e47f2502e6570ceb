/* Every rank sends to the next before it receives, which works only for small messages. */
#include <mpi.h>

enum {
    COUNT = 1 << 17
};

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    static double halo[COUNT];
    MPI_Send(halo, COUNT, MPI_DOUBLE, (rank + 1) % size, 0, MPI_COMM_WORLD); /* here */
    MPI_Recv(halo, COUNT, MPI_DOUBLE, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
