name: skin
kind: skin
architecture:
  features: 5
  planar: true
  levels:  # the window around the lesion is 96 pixels wide
    - {stride: [1, 4, 4], steps: 10, channels: 48, hidden: 96}
    - stride: [1, 2, 2]
      steps: 6
      channels: 32
      hidden: 64
      shapes: {side: 5, compactness: 0.5, attention: true}
    - {stride: [1, 1, 1], steps: 4, channels: 16, hidden: 48}
training:
  data: {skin-isic: 1}
  steps: 1200
  batch: 6
  learning_rate: 0.004
  validate_every: 300
decision:
  runs: 6
  threshold: 0.5
  min_score: 0
  min_quality: 0.85
  max_lesions: 1
