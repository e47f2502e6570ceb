/* Rank 1 sends with another tag than rank 0 expects. Rank 0 waits far from where it asked. */
#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int values[2] = {0};
    MPI_Request requests[2];
    if (rank == 0) {
        MPI_Irecv(&values[0], 1, MPI_INT, 1, 10, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(&values[1], 1, MPI_INT, 1, 11, MPI_COMM_WORLD, &requests[1]); /* posted */
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    } else if (rank == 1) {
        MPI_Send(&rank, 1, MPI_INT, 0, 10, MPI_COMM_WORLD);
        MPI_Send(&rank, 1, MPI_INT, 0, 12, MPI_COMM_WORLD);
    }
    MPI_Finalize(); /* here */
    return 0;
}
