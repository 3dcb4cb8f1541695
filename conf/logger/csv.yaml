# metrics.csv in the run folder, which every run writes.
name: csv
