# The paper's classifier: 5×5×2048 features at 224 pixels, max pooling and a hidden layer.
name: inception_v3.tf_in1k
layer: Mixed_7c
head: maxpool
preprocessing:
  size: 224
  resize: [224, 224]
