_target_: cosine_detector.NearestMean
name: nearest_mean
centred: true
