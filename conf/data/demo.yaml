# Generated creatures; nothing to download.
name: demo
images_per_class: 150
