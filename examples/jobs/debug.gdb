# For debug.yaml: shows how the rank reaches its end.

break MPI_Finalize
continue
bt
continue
