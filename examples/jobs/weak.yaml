# Weak scaling: the array grows with the ranks, so each GPU always has the same work.
#
#   rankrun study weak.yaml --out results
command: rankrun-kernel stream --size ${elements*ranks}
parameters:
  elements: 100000000  # for each rank; --set elements=N changes it
study:
  scaling: weak
  ranks: [1, 2, 4, 8]
  repeats: 10
