slope: 0.859
classes:
  benign:
    offset: 0.145
    cases: 38
    auc: 0.875
    threshold: 0.8447
  malignant:
    offset: -0.145
    cases: 17
    auc: 0.875
    threshold: 0.4796
