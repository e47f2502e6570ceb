"""Rank 1 crashes in C code, raises an exception, or waits for a message: crash, raise or hang."""

import ctypes
import sys

from mpi4py import MPI


def step(fault: str) -> None:
    if fault == "crash":
        ctypes.string_at(0)  # crash
    elif fault == "raise":
        raise ValueError("the mesh is empty")  # raise
    else:
        MPI.COMM_WORLD.recv(source=0)  # hang


if MPI.COMM_WORLD.Get_rank() == 1:
    step(sys.argv[1])
MPI.COMM_WORLD.Barrier()
