# With samples.jsonl, a study as format 1 stores it, cut off in its last round. Every later release
# has to report and resume it, so neither file ever changes.
command: amdahl ${serial} 72
env: {OMP_NUM_THREADS: 1}
gpu-share: true
study:
  ranks: [1, 2]
  parameters: {serial: [8, 24]}
  repeats: 2
  metric: {pattern: 'solved in (\d+) s', unit: s}
