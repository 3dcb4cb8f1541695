# MS COCO without animals as the auxiliary set, beside your own data.id and data.ood.
name: coco
aux: coco
