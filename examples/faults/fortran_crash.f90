! Rank 1 writes through a null pointer. With an argument, it waits for a message that never comes.
program fortran_crash
    use mpi
    implicit none
    integer :: rank, request, error, value
    integer, pointer :: cell => null()

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    if (rank == 1 .and. command_argument_count() == 0) call store(cell)
    if (rank == 1) then
        call MPI_Irecv(value, 1, MPI_INTEGER, 0, 5, MPI_COMM_WORLD, request, error) ! posted
        call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    end if
    call MPI_Barrier(MPI_COMM_WORLD, error)
    call MPI_Finalize(error)
contains
    subroutine store(target)
        integer, pointer, intent(in) :: target
        target = 1 ! here
    end subroutine store
end program fortran_crash
