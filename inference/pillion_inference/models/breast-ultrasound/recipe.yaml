name: breast-ultrasound
kind: breast-ultrasound
detector:
  encoder: timm/resnet18.tv_in1k
  patch: 192
  upright: true
  training:
    data: {breast-busi: 1}
    steps: 2100
    batch: 12
    learning_rate: 0.0006
    validate_every: 300
architecture:
  features: 3
  planar: true
  levels:  # the window around a candidate is 64 pixels wide
    - {stride: [1, 4, 4], steps: 10, channels: 48, hidden: 96}
    - stride: [1, 2, 2]
      steps: 6
      channels: 32
      hidden: 96
      shapes: {side: 4, compactness: 0.7, attention: true}
    - stride: [1, 1, 1]
      steps: 4
      channels: 24
      hidden: 48
      shapes: {side: 5, compactness: 0.7}
training:
  data: {breast-busi: 1}
  steps: 1600
  batch: 8
  learning_rate: 0.004
  validate_every: 400
decision:
  runs: 6
  threshold: 0.4
  min_score: 0.15
  min_share_of_best: 0.7
  min_quality: 0.85
  max_lesions: 8
  max_strangeness: 1.45
  max_unmarked_score: 0.12
