/*
 * Preloaded into an MPI program, spoils its communication without an error, as FAULTY_MPI says:
 *
 *   short-sends   MPI_Isend leaves out the last element
 *   local-sums    an MPI_Allreduce that sums in place leaves each rank with its own value
 *
 * Neither looks into a buffer, so both also work on GPU memory.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool fault_is(const char *name)
{
    const char *fault = getenv("FAULTY_MPI");
    return fault && strcmp(fault, name) == 0;
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    if (fault_is("short-sends") && count > 0)
        count--;
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    if (fault_is("local-sums") && sendbuf == MPI_IN_PLACE && op == MPI_SUM)
        return MPI_SUCCESS;
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}
