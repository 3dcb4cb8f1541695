# Your own images and PNG label maps. What is null lies in probe.root.
name: masks
images: null # images/
masks: null # masks/ or annotations/
labels: null # labels.csv, with the columns value and name
