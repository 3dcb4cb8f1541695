defaults:
  - common
  - base_data
  - _self_
  - data: awa2

mirror: null # a base address that holds the archives under their published file names
checksums: # MD5 by set name; null skips a check
  textures: fff73e5086ae6bdbea199a49dfb8a4c1

hydra:
  help:
    header: "oodlens download data=awa2 data.root=DIR: fetch the paper's data sets."
