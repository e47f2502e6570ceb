# Console commands that find the bug in centre_of_mass.cu on two ranks.

break centre_of_mass.cu:20
continue
cuda block 1 thread 5
print count
print local
print cell
# The array has `count` cells: the index has to be `local`, not `cell`.
print cell < count
quit
