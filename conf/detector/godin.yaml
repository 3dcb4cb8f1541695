name: godin
similarity: cosine # or inner, euclidean
