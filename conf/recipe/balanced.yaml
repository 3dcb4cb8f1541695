# Every term free of units, so that one set of λ suits all detectors.
name: balanced
