name: chest
kind: classifier
pictures: gray
classes: [atelectasis, cardiomegaly, consolidation, edema, effusion, emphysema, fibrosis, hernia,
  infiltration, mass, nodule, pleural_thickening, pneumonia, pneumothorax]
ignored: [no finding]
exclusive: false
network: {side: 336, rank: 16, members: 3}
variation: {turn: 12, zoom: 0.1}
place_weight: 0.5
foils: {laterals: [chest-iu, chest-covid], misplaced: true}
training:
  data: {chest-nih: 1}
  steps: 700
  batch: 32
  learning_rate: 0.00035
  validate_every: 350
decision: {specificity: 0.92, max_strangeness: 1.9}
