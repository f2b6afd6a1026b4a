name: brain-type
kind: classifier
pictures: gray
classes: [glioma, meningioma, pituitary]
ignored: [none]
exclusive: true
network: {side: 224, rank: 8, members: 2, closer_look: true}
variation: {turn: 25, zoom: 0.15}
training:
  data: {brain-slices-cheng: 1}
  steps: 700
  batch: 32
  learning_rate: 0.0004
  validate_every: 700
decision: {min_score: 0.8, max_strangeness: 1.7}
