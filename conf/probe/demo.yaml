# Generated creatures with the masks of their parts; nothing to download.
name: demo
count: 400
