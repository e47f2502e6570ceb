/* Rank 1 prints the time of day and crashes, while the others wait for it. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        printf("fault at %ld.%09ld\n", now.tv_sec, now.tv_nsec);
        fflush(stdout);
        raise(SIGSEGV);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
