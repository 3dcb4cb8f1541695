# Broden's layout in probe.root: index.csv, label.csv and images/.
name: broden
