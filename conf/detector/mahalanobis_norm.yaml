# Mahalanobis on embeddings of unit length.
name: mahalanobis_norm
shrinkage: null
