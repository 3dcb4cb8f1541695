# Your own photos: data.id=DIR data.aux=DIR 'data.ood=[DIR,...]'
name: folders
aux: synthetic
