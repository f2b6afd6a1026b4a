name: brain-flair
flair_check:
  data: {brain-lgg: 0.5, brain-brats: 0.44, brain-normal: 0.06}
  steps: 3600
  batch: 24
  learning_rate: 0.004
  validate_every: 1200
architecture:
  features: 4
  levels:  # a voxel is 3 x 2 x 2 mm
    - {stride: [4, 8, 8], steps: 10, channels: 64, hidden: 128}
    - stride: [2, 4, 4]
      steps: 10
      channels: 48
      hidden: 96
      shapes: {side: 4, compactness: 0.25, attention: true}
    - stride: [1, 2, 2]
      steps: 8
      channels: 32
      hidden: 96
      patch: [24, 24, 24]
      shapes: {side: 6, compactness: 0.2}
    - {stride: [1, 1, 1], steps: 6, channels: 24, hidden: 64, patch: [12, 32, 32]}
training:
  data: {brain-lgg: 0.47, brain-brats: 0.45, brain-normal: 0.08}
  steps: 4400
  batch: 3
  learning_rate: 0.002
  validate_every: 550
decision:
  runs: 8
  threshold: 0.36
  min_volume_ml: 1.0
  min_score: 0.57
  min_quality: 0.85
  max_lesions: 20
  max_strangeness: 0.52
  max_volume_ml: 500
  max_unmarked_ml: 5
