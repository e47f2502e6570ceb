x-common: &common
  env: {MODE: fast}
  workdir: ${here}/run
ranks: 6
mpirun-args: [--mca, btl, self, -x, PATH]
programs:
  - <<: *common
    command: [./ocean, "${ranks*2}"]
    ranks: 2
  - command: ./ice 'a b' "$${HOME}"
    mpirun-args: --host node2:4
