name: brain-fuzzy
kind: brain-fuzzy
training:
  data: {brain-lgg: 0.5, brain-brats: 0.42, brain-normal: 0.08}
  steps: 500
  batch: 2
  learning_rate: 0.05
  validate_every: 250
decision:
  runs: 2
  threshold: 0.5
  min_volume_ml: 5
  min_score: 0.6
  min_quality: 0
  max_lesions: 20
  max_volume_ml: 500
  max_unmarked_ml: 5
