# All five terms: the last row of the paper's Table 1.
expl: 10
mse: null # 1 in the balanced recipe; the paper's value for the detector in its recipe
norm: 0.1
sep: 50
