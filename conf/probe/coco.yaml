# COCO's layout in probe.root: annotations/ and a folder of images per split.
name: coco
annotations: [] # by default annotations/instances_*.json and stuff_*.json
