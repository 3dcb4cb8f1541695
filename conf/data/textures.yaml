# This published test set, beside your own data.id.
name: textures
aux: synthetic
ood: [textures]
