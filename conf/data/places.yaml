# This published test set, beside your own data.id.
name: places
aux: synthetic
ood: [places]
