# @package backbone
# The keys of every backbone. null takes the model's own value.
name: null
library: timm # or torchvision
_target_: null # a function that returns an nn.Module, in place of a name
args: {} # its arguments: +backbone.args.NAME=VALUE
pretrained: true
weights: null # safetensors, a state dict, or a Lightning checkpoint
layer: null # by default the last one whose patches all matter
head: null # fit, keep or maxpool; by default keep for your own model, and else fit
classes: null # the kept head's class order: a list, or a text file
precision: auto # float32, or fast
preprocessing:
  size: null
  resize: null
  mean: null
  std: null
  interpolation: null
