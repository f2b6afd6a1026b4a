name: skin-melanoma
kind: classifier
pictures: photograph
classes: [benign, malignant]
exclusive: true
network: {side: 224, rank: 8, members: 1, closer_look: true}
variation: {turn: 180, zoom: 0.15, color: 0.08}
training:
  data: {skin-isic: 1}
  steps: 500
  batch: 32
  learning_rate: 0.001
  validate_every: 250
decision: {max_strangeness: 1.5}
