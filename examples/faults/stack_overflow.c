/* On rank 1 a recursion never reaches its base case. With an argument, it runs in a thread. */
#include <mpi.h>
#include <pthread.h>

/* clang-format off */
static long count(long depth) { return depth == 0 ? 0 : 1 + count(depth - 1); } /* here */
/* clang-format on */

static void *work(void *depth)
{
    *(long *)depth = count(*(long *)depth);
    return NULL;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long depth = rank == 1 ? -1 : 10;
    pthread_t worker;
    if (argc == 1)
        work(&depth);
    else if (pthread_create(&worker, NULL, work, &depth) == 0)
        pthread_join(worker, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
