# Console commands that find the bug in centre_of_mass.cu on two ranks.

# Rank 1 stops at its fault. Rank 0 waits for it in MPI, so the console soon stops waiting for both.
wait-limit 5s
continue
ranks

ranks 1
info cuda kernels
print count
print local
print cell
# The array has `count` cells: the index has to be `local`, not `cell`.
print cell < count

quit
