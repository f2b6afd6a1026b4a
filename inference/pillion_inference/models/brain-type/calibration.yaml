slope: 1.493
classes:
  glioma:
    offset: 0.529
    cases: 47
    auc: 0.995
    threshold: 0.0251
  meningioma:
    offset: -0.685
    cases: 45
    auc: 0.993
    threshold: 0.022
  pituitary:
    offset: 0.156
    cases: 42
    auc: 1.0
    threshold: 0.0158
