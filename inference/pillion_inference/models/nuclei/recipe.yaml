name: nuclei
kind: nuclei
architecture:
  features: 4
  planar: true
  levels:  # a pixel is 0.2 to 0.7 micrometers
    - {stride: [1, 4, 4], steps: 10, channels: 64, hidden: 128}
    - {stride: [1, 2, 2], steps: 6, channels: 32, hidden: 96}
    - {stride: [1, 1, 1], steps: 4, channels: 16, hidden: 48}
training:
  data: {nuclei-monuseg: 1}
  steps: 4000
  batch: 8
  learning_rate: 0.004
  validate_every: 500
decision:
  runs: 2
  threshold: 0.4
  min_score: 0.6
  min_quality: 0.8
  max_lesions: 1
