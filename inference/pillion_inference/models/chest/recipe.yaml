name: chest
kind: classifier
pictures: gray
classes: [atelectasis, cardiomegaly, consolidation, edema, effusion, emphysema, fibrosis, hernia,
  infiltration, mass, nodule, pleural_thickening, pneumonia, pneumothorax]
ignored: [no finding]
exclusive: false
network: {side: 336, rank: 16, members: 1}
variation: {turn: 12, zoom: 0.1}
training:
  data: {chest-nih: 1}
  steps: 1500
  batch: 32
  learning_rate: 0.001
  validate_every: 500
decision: {specificity: 0.92, max_strangeness: 1.5}
