# Rank 1 under the debugger, with commands from a file. Without gdb-script, you get a console.
#
#   rankrun run debug.yaml
command: rankrun-kernel jacobi --size ${size}
parameters:
  size: 1024
ranks: 2
gpu-share: true                # so that one GPU is enough
gdb: 1
gdb-script: ${here}/debug.gdb  # ${here} is this file's folder
