# @package data
# The keys of all data. A set is a folder, a CSV, or the name of a published set under `root`.
id: null
aux: null
ood: []
root: null
split: [0.6, 0.2, 0.2]
