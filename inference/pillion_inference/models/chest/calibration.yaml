slope: 1.08
classes:
  atelectasis:
    offset: -0.186
    cases: 39
    auc: 0.813
    threshold: 0.2942
  cardiomegaly:
    offset: -0.201
    cases: 20
    auc: 0.909
    threshold: 0.1605
  consolidation:
    offset: 0.028
    cases: 19
    auc: 0.727
    threshold: 0.1124
  edema:
    offset: -0.274
    cases: 13
    auc: 0.926
    threshold: 0.0815
  effusion:
    offset: -0.142
    cases: 49
    auc: 0.903
    threshold: 0.3341
  emphysema:
    offset: -0.606
    cases: 3
    auc: 0.898
    threshold: 0.0285
  fibrosis:
    offset: -0.304
    cases: 6
    auc: 0.734
    threshold: 0.0329
  hernia:
    offset: -0.353
    cases: 2
    auc: 0.894
    threshold: 0.0138
  infiltration:
    offset: -0.01
    cases: 54
    auc: 0.814
    threshold: 0.3771
  mass:
    offset: -0.125
    cases: 18
    auc: 0.805
    threshold: 0.1036
  nodule:
    offset: 0.036
    cases: 23
    auc: 0.805
    threshold: 0.1369
  pleural_thickening:
    offset: -0.091
    cases: 12
    auc: 0.838
    threshold: 0.0667
  pneumonia:
    offset: 0.229
    cases: 59
    auc: 0.834
    threshold: 0.3606
  pneumothorax:
    offset: 0.003
    cases: 21
    auc: 0.851
    threshold: 0.1271
