name: brain-flair
architecture:
  features: 4
  levels:  # a voxel is 3 x 2 x 2 mm
    - {stride: [4, 8, 8], steps: 10, channels: 64, hidden: 128}
    - {stride: [2, 4, 4], steps: 10, channels: 48, hidden: 96}
    - {stride: [1, 2, 2], steps: 8, channels: 32, hidden: 96, patch: [24, 24, 24]}
    - {stride: [1, 1, 1], steps: 6, channels: 24, hidden: 64, patch: [12, 32, 32]}
training:
  data: {brain-lgg: 0.55, brain-brats: 0.35, brain-normal: 0.1}
  steps: 10000
  batch: 4
  learning_rate: 0.003
  validate_every: 500
decision:
  runs: 8
  threshold: 0.45
  min_volume_ml: 1.0
  min_score: 0.6
  min_quality: 0.4
  max_lesions: 20
  max_volume_ml: 500
  max_unmarked_ml: 5
