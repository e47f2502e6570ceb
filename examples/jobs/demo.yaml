# The demo: a Jacobi solver with one rank on each GPU, or on the CPUs if there is none.
#
#   rankrun run demo.yaml [--set size=16384]
command: rankrun-kernel jacobi --size ${size}
parameters:
  size: 4096
show-placement: true
