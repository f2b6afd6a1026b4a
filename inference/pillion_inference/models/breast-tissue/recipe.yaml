name: breast-tissue
kind: classifier
pictures: field
classes: [benign, malignant]
exclusive: true
network: {side: 280, blocks: [4, 5, 6], penalty: 0.01}
training:
  data: {histology-breakhis: 1}
decision: {max_strangeness: 1.15}
