command: a
ranks: 12
slurm:
  gres: gpu:a100:4
  ntasks-per-node: 3
  exclusive: yes
  requeue: off
  time: 2h
  mail-type: [END, FAIL]
  comment: "a \"b\" #${ranks}"
