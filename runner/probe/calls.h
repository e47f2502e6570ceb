/*
 * The MPI calls that the probe stands in front of. A new one is a row.
 *
 *   X(name, argument count, kind, communicator, peer or root, tag, result)
 *
 * The last four are argument positions, or NONE. The result is the new request or communicator,
 * or a test's flag. For a wait or a test, the peer's place holds the position of the requests, and
 * the tag's place that of their count.
 */
#ifndef RANKRUN_PROBE_CALLS_H
#define RANKRUN_PROBE_CALLS_H

enum call_kind {
    KIND_SEND,
    KIND_RECEIVE,
    KIND_EXCHANGE, /* the receive's peer and tag come just before the communicator */
    KIND_PROBE,
    KIND_PROBE_ONCE,
    KIND_POST_SEND,
    KIND_POST_RECEIVE,
    KIND_PREPARE_SEND, /* persistent */
    KIND_PREPARE_RECEIVE,
    KIND_WAIT_ALL,
    KIND_WAIT_ANY,
    KIND_TEST_ALL,
    KIND_TEST_ANY,
    KIND_COLLECTIVE,
    KIND_POST_COLLECTIVE,
    KIND_OTHER, /* may block, for ranks that the probe cannot name */
    KIND_FREE,
    KIND_RENAME,
    KIND_INIT,
    KIND_FINALIZE,
    KIND_ABORT,
};

enum {
    NONE = -1
};

/* clang-format off */
#define MPI_CALLS(X) \
    X(Init, 2, KIND_INIT, NONE, NONE, NONE, NONE) \
    X(Init_thread, 4, KIND_INIT, NONE, NONE, NONE, NONE) \
    X(Finalize, 1, KIND_FINALIZE, NONE, NONE, NONE, NONE) \
    X(Abort, 2, KIND_ABORT, NONE, NONE, NONE, NONE) \
    X(Send, 6, KIND_SEND, 5, 3, 4, NONE) \
    X(Ssend, 6, KIND_SEND, 5, 3, 4, NONE) \
    X(Bsend, 6, KIND_SEND, 5, 3, 4, NONE) \
    X(Rsend, 6, KIND_SEND, 5, 3, 4, NONE) \
    X(Recv, 7, KIND_RECEIVE, 5, 3, 4, NONE) \
    X(Sendrecv, 12, KIND_EXCHANGE, 10, 3, 4, NONE) \
    X(Sendrecv_replace, 9, KIND_EXCHANGE, 7, 3, 4, NONE) \
    X(Probe, 4, KIND_PROBE, 2, 0, 1, NONE) \
    X(Mprobe, 5, KIND_RECEIVE, 2, 0, 1, NONE) \
    X(Iprobe, 5, KIND_PROBE_ONCE, 2, 0, 1, 3) \
    X(Improbe, 6, KIND_PROBE_ONCE, 2, 0, 1, 3) \
    X(Mrecv, 5, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(Isend, 7, KIND_POST_SEND, 5, 3, 4, 6) \
    X(Issend, 7, KIND_POST_SEND, 5, 3, 4, 6) \
    X(Ibsend, 7, KIND_POST_SEND, 5, 3, 4, 6) \
    X(Irsend, 7, KIND_POST_SEND, 5, 3, 4, 6) \
    X(Irecv, 7, KIND_POST_RECEIVE, 5, 3, 4, 6) \
    X(Send_init, 7, KIND_PREPARE_SEND, 5, 3, 4, 6) \
    X(Ssend_init, 7, KIND_PREPARE_SEND, 5, 3, 4, 6) \
    X(Recv_init, 7, KIND_PREPARE_RECEIVE, 5, 3, 4, 6) \
    X(Wait, 2, KIND_WAIT_ALL, NONE, 0, NONE, NONE) \
    X(Waitall, 3, KIND_WAIT_ALL, NONE, 1, 0, NONE) \
    X(Waitany, 4, KIND_WAIT_ANY, NONE, 1, 0, NONE) \
    X(Waitsome, 5, KIND_WAIT_ANY, NONE, 1, 0, NONE) \
    X(Test, 3, KIND_TEST_ALL, NONE, 0, NONE, 1) \
    X(Testall, 4, KIND_TEST_ALL, NONE, 1, 0, 2) \
    X(Testany, 5, KIND_TEST_ANY, NONE, 1, 0, 3) \
    X(Testsome, 5, KIND_TEST_ANY, NONE, 1, 0, 2) \
    X(Barrier, 1, KIND_COLLECTIVE, 0, NONE, NONE, NONE) \
    X(Bcast, 5, KIND_COLLECTIVE, 4, 3, NONE, NONE) \
    X(Reduce, 7, KIND_COLLECTIVE, 6, 5, NONE, NONE) \
    X(Allreduce, 6, KIND_COLLECTIVE, 5, NONE, NONE, NONE) \
    X(Gather, 8, KIND_COLLECTIVE, 7, 6, NONE, NONE) \
    X(Gatherv, 9, KIND_COLLECTIVE, 8, 7, NONE, NONE) \
    X(Scatter, 8, KIND_COLLECTIVE, 7, 6, NONE, NONE) \
    X(Scatterv, 9, KIND_COLLECTIVE, 8, 7, NONE, NONE) \
    X(Allgather, 7, KIND_COLLECTIVE, 6, NONE, NONE, NONE) \
    X(Allgatherv, 8, KIND_COLLECTIVE, 7, NONE, NONE, NONE) \
    X(Alltoall, 7, KIND_COLLECTIVE, 6, NONE, NONE, NONE) \
    X(Alltoallv, 9, KIND_COLLECTIVE, 8, NONE, NONE, NONE) \
    X(Alltoallw, 9, KIND_COLLECTIVE, 8, NONE, NONE, NONE) \
    X(Reduce_scatter, 6, KIND_COLLECTIVE, 5, NONE, NONE, NONE) \
    X(Reduce_scatter_block, 6, KIND_COLLECTIVE, 5, NONE, NONE, NONE) \
    X(Scan, 6, KIND_COLLECTIVE, 5, NONE, NONE, NONE) \
    X(Exscan, 6, KIND_COLLECTIVE, 5, NONE, NONE, NONE) \
    X(Neighbor_allgather, 7, KIND_COLLECTIVE, 6, NONE, NONE, NONE) \
    X(Neighbor_allgatherv, 8, KIND_COLLECTIVE, 7, NONE, NONE, NONE) \
    X(Neighbor_alltoall, 7, KIND_COLLECTIVE, 6, NONE, NONE, NONE) \
    X(Neighbor_alltoallv, 9, KIND_COLLECTIVE, 8, NONE, NONE, NONE) \
    X(Neighbor_alltoallw, 9, KIND_COLLECTIVE, 8, NONE, NONE, NONE) \
    X(Ibarrier, 2, KIND_POST_COLLECTIVE, 0, NONE, NONE, 1) \
    X(Ibcast, 6, KIND_POST_COLLECTIVE, 4, 3, NONE, 5) \
    X(Ireduce, 8, KIND_POST_COLLECTIVE, 6, 5, NONE, 7) \
    X(Iallreduce, 7, KIND_POST_COLLECTIVE, 5, NONE, NONE, 6) \
    X(Igather, 9, KIND_POST_COLLECTIVE, 7, 6, NONE, 8) \
    X(Igatherv, 10, KIND_POST_COLLECTIVE, 8, 7, NONE, 9) \
    X(Iscatter, 9, KIND_POST_COLLECTIVE, 7, 6, NONE, 8) \
    X(Iscatterv, 10, KIND_POST_COLLECTIVE, 8, 7, NONE, 9) \
    X(Iallgather, 8, KIND_POST_COLLECTIVE, 6, NONE, NONE, 7) \
    X(Iallgatherv, 9, KIND_POST_COLLECTIVE, 7, NONE, NONE, 8) \
    X(Ialltoall, 8, KIND_POST_COLLECTIVE, 6, NONE, NONE, 7) \
    X(Ialltoallv, 10, KIND_POST_COLLECTIVE, 8, NONE, NONE, 9) \
    X(Ireduce_scatter, 7, KIND_POST_COLLECTIVE, 5, NONE, NONE, 6) \
    X(Iscan, 7, KIND_POST_COLLECTIVE, 5, NONE, NONE, 6) \
    X(Comm_dup, 2, KIND_COLLECTIVE, 0, NONE, NONE, 1) \
    X(Comm_dup_with_info, 3, KIND_COLLECTIVE, 0, NONE, NONE, 2) \
    X(Comm_split, 4, KIND_COLLECTIVE, 0, NONE, NONE, 3) \
    X(Comm_split_type, 5, KIND_COLLECTIVE, 0, NONE, NONE, 4) \
    X(Comm_create, 3, KIND_COLLECTIVE, 0, NONE, NONE, 2) \
    X(Comm_create_group, 4, KIND_OTHER, NONE, NONE, NONE, 3) \
    X(Cart_create, 6, KIND_COLLECTIVE, 0, NONE, NONE, 5) \
    X(Cart_sub, 3, KIND_COLLECTIVE, 0, NONE, NONE, 2) \
    X(Graph_create, 6, KIND_COLLECTIVE, 0, NONE, NONE, 5) \
    X(Dist_graph_create, 9, KIND_COLLECTIVE, 0, NONE, NONE, 8) \
    X(Dist_graph_create_adjacent, 10, KIND_COLLECTIVE, 0, NONE, NONE, 9) \
    X(Intercomm_create, 6, KIND_COLLECTIVE, 0, NONE, NONE, NONE) \
    X(Intercomm_merge, 3, KIND_OTHER, NONE, NONE, NONE, 2) \
    X(Comm_set_name, 2, KIND_RENAME, 0, NONE, NONE, NONE) \
    X(Comm_free, 1, KIND_FREE, NONE, NONE, NONE, NONE) \
    X(Comm_disconnect, 1, KIND_FREE, NONE, NONE, NONE, NONE) \
    X(Win_create, 6, KIND_COLLECTIVE, 4, NONE, NONE, NONE) \
    X(Win_allocate, 6, KIND_COLLECTIVE, 3, NONE, NONE, NONE) \
    X(Win_allocate_shared, 6, KIND_COLLECTIVE, 3, NONE, NONE, NONE) \
    X(Win_free, 1, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(Win_fence, 2, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(Win_lock, 4, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(Win_unlock, 2, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(Win_unlock_all, 1, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(Win_flush, 2, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(Win_flush_all, 1, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(Win_flush_local, 2, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(Win_complete, 1, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(Win_wait, 1, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(File_open, 5, KIND_COLLECTIVE, 0, NONE, NONE, NONE) \
    X(File_close, 1, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(File_read, 5, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(File_write, 5, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(File_read_at, 6, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(File_write_at, 6, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(File_read_all, 5, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(File_write_all, 5, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(File_read_at_all, 6, KIND_OTHER, NONE, NONE, NONE, NONE) \
    X(File_write_at_all, 6, KIND_OTHER, NONE, NONE, NONE, NONE)
/* clang-format on */

#define CALL_NUMBER(name, ...) CALL_##name,
enum call_number {
    CALL_NOTHING,
    MPI_CALLS(CALL_NUMBER) CALL_COUNT
};

#endif
