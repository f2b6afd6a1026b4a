slope: 2.15
classes:
  benign:
    offset: 0.117
    cases: 168
    auc: 0.812
    threshold: 0.6449
  malignant:
    offset: -0.117
    cases: 159
    auc: 0.812
    threshold: 0.7564
