# Names without masks, from an image-text model. Needs: pip install 'oodlens[siglip]'
name: siglip
model: google/siglip-base-patch16-224 # or a folder
vocabulary: null # a text file with a word or phrase on each line
