# ViT-B/16, cut before its last block.
name: google/vit-base-patch16-224
