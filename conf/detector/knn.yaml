name: knn
k: 10
