# A job for Slurm. Eight ranks with four GPUs a node make it a request for two nodes.
#
#   rankrun submit batch.yaml --dry-run   # prints the script
#   rankrun submit batch.yaml
command: rankrun-kernel nbody --size ${bodies}
parameters:
  bodies: 1000000
ranks: 8
hang-timeout: 2m  # a hang ends with a report, instead of using up the time
slurm:            # sbatch's long options
  partition: gpu
  gpus-per-node: 4
  cpus-per-task: 8
  time: 30m
  output: nbody-%j.log
