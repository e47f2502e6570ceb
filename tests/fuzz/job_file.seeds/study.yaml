command: rankrun-kernel jacobi --size ${size}   # a comment
ranks: 4
mpirun-args: --map-by node
env: {OMP_NUM_THREADS: 4}
gpu-share: true
hang-timeout: 2m
parameters: {size: 16384}
study:
  ranks: [1, 2, 4, 8]
  scaling: strong
  parameters: {size: [8192, 16384]}
  repeats: 6
  warm-ups: 0
  timeout: 10m
  metric: {pattern: 'solved in ([0-9.]+) s', unit: s, better: lower}
slurm: {partition: gpu, nodes: 2, gpus-per-node: 4, time: "00:30:00"}
