# Repeats of what can be empty, which take regcomp exponential time.
command: a
study:
 ranks: 1
 metric:
  pattern: ((a*)*|(b|\b)*(^|$)*){2,9}(x?){1,20}a{200}
