/* A worker thread of rank 1 divides by zero. */
#include <mpi.h>
#include <pthread.h>

static void *work(void *argument)
{
    int *share = argument;
    *share = 100 / *share; /* here */
    return NULL;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int share = rank - 1;
    pthread_t worker;
    pthread_create(&worker, NULL, work, &share);
    pthread_join(worker, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
