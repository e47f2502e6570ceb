command: a
study:
  ranks: 1,2
  metric:
    pattern: '^(\d+[.,]?\d*([eE][-+]?[\d\-]{1,3})?)\s*(ms|[[:alpha:]]/s)+$'
    unit: GB/s
