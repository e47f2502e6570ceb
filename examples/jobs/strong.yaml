# Strong scaling: the same grid on more and more GPUs.
#
#   rankrun study strong.yaml --out results
command: rankrun-kernel jacobi --size ${size}
study:
  ranks: [1, 2, 4, 8]
  parameters:
    size: [8192, 16384]  # one curve each
  timeout: 5m            # for each run
  # rankrun-kernel needs no metric. For a program that prints "solved in 1.25 s":
  # metric: {pattern: 'solved in ([0-9.]+) s', unit: s}
