name: mahalanobis
shrinkage: null # from 0 to 1; by default Ledoit and Wolf's
