name: brain-parts
kind: brain-parts
architecture:
  features: 6
  regions: 3
  levels:  # a voxel is 2 mm wide
    - {stride: [4, 4, 4], steps: 8, channels: 64, hidden: 128}
    - {stride: [2, 2, 2], steps: 8, channels: 48, hidden: 96, patch: [18, 18, 18]}
    - stride: [1, 1, 1]
      steps: 6
      channels: 32
      hidden: 64
      patch: [22, 22, 22]
      shapes: {side: 4, compactness: 0.4, guides: 3}
training:
  data: {brain-brats: 1}
  steps: 7000
  batch: 2
  learning_rate: 0.003
  validate_every: 700
decision:
  runs: 4
  threshold: 0.5
  min_score: 0
  min_quality: 0.4
  max_lesions: 20
