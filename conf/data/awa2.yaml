# The paper's five sets, under data.root.
name: awa2
id: awa2
aux: coco
ood: [places, sun, textures]
split: [0.8, 0.1, 0.1]
