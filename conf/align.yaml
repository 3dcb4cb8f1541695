defaults:
  - common
  - base_data
  - base_backbone
  - _self_
  - probe: null
  - data: null
  - backbone: null
  - detector: null

# What to name: a run's concepts, or with backbone=NAME a classifier's units.
run: null
layers: [] # the units of these layers too; circuits need two or more
random: 0 # this many random directions in each layer, for comparison

probe:
  name: null
  root: null
  count: null # a random sample of this many images

quantile: 0.005 # a direction fires on this share of the patches
measure: iou # or f1, recall
tau: null # the least score of a match: 0.04, 0.08 or 0.2 by measure, and 0.05 for SigLIP
min_support: 3 # images that must show a label before it can match

ontology: null # coco, wordnet, or a CSV file of parent and child
wordnet:
  root: /usr/share/wordnet
  senses: null # a CSV file of label and synset
broadest: 25 # a label above more of the probe set's labels neither names nor links
similarity: 0.8 # labels this alike link their matches into a circuit

examples: null # for CAVs and TCAV: a folder per label, and one named random
net2vec: [] # labels to fit a direction to

ablation:
  directions: [] # removed together: 12, or layer4.1:300
  labels: [] # for each, the directions that are named so
  circuits: null # their numbers; by default the three strongest
  controls: 5 # draws of as many random directions

# TCAV and ablation use the run's test images, or data.id and data.ood.
data:
  name: folders
detector:
  name: null
  _target_: null
test_images: 400 # at most, from each set

seed: 0
cache_dir: null

hydra:
  help:
    header: "oodlens align run=RUN probe=coco probe.root=DIR: name concepts or units."
