# This published test set, beside your own data.id.
name: sun
aux: synthetic
ood: [sun]
