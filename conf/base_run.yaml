# The keys of the commands that open a run. A run never imports code, so a custom model or
# detector is named again: backbone=… and detector=…, or their _target_.
defaults:
  - common
  - _self_
  - backbone: null
  - detector: null

run: null
backbone:
  _target_: null
  args: {}
detector:
  _target_: null
