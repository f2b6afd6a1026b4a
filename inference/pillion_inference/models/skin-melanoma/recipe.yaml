name: skin-melanoma
kind: classifier
pictures: photograph
classes: [benign, malignant]
exclusive: true
network: {side: 336, rank: 8, members: 2, closer_look: true}
variation: {turn: 180, zoom: 0.15, color: 0.08}
foils: {others: [histology-breakhis]}
training:
  data: {skin-isic: 1}
  steps: 300
  batch: 32
  learning_rate: 0.0004
  validate_every: 300
decision: {max_strangeness: 1.7}
