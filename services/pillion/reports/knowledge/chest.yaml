# Model-written, and not clinically reviewed.
series: Pillion chest
label: Chest finding
body_part: CHEST
anatomy: ["51185008", SCT, Thorax]
finding: ["404684003", SCT, Clinical finding]
procedure: ["399208008", SCT, Plain chest X-ray]

report:
  impression: These are a classifier's suggestions, and many of them prove false.
  nothing_found: >-
    This model marked none of the findings that it looks for. That does not exclude them, or other
    disease.
  limits: >-
    The model misses findings that it looks for, small ones above all. It gives no side or size,
    reads no lateral view or earlier study, and does not look at bones, lines or tubes. Its scores
    were calibrated on in-patients with much disease. A heat map shows where it looked, and is no
    outline.

classes:
  atelectasis:
    label: Atelectasis
    code: ["46621007", SCT, Atelectasis]
    words: [atelectasis]
    present: There is atelectasis.
  cardiomegaly:
    label: Cardiomegaly
    code: ["8186001", SCT, Cardiomegaly]
    words: [cardiomegaly, cardiac enlargement, enlarged heart, enlarged cardiac silhouette]
    present: The heart is enlarged.
    idioms:
      (the )?(heart|heart size|cardiac silhouette) is enlarged: true
      (the )?(heart|heart size|cardiac silhouette) is not enlarged: false
  consolidation:
    label: Consolidation
    code: ["95436008", SCT, Lung consolidation]
    words: [consolidation, consolidations, focal consolidation, airspace consolidation,
      focal airspace consolidation, focal air space consolidation, focal areas of consolidation]
    present: There is consolidation.
  edema:
    label: Pulmonary edema
    code: ["19242006", SCT, Pulmonary edema]
    words: [edema, pulmonary edema]
    present: There is pulmonary edema.
  effusion:
    label: Pleural effusion
    code: ["60046008", SCT, Pleural effusion]
    # Not the plural, which would claim both sides.
    words: [effusion, pleural effusion, pleural fluid]
    present: There is a pleural effusion.
  emphysema:
    label: Emphysema
    code: ["87433001", SCT, Pulmonary emphysema]
    words: [emphysema, emphysematous changes]
    present: There is emphysema.
  fibrosis:
    label: Fibrosis
    code: ["51615001", SCT, Fibrosis of lung]
    words: [fibrosis, pulmonary fibrosis]
    present: There is pulmonary fibrosis.
  hernia:
    label: Hernia
    code: ["39839004", SCT, Diaphragmatic hernia]
    words: [hernia]
    present: There is a hernia.
  infiltration:
    label: Infiltration
    code: ["409609008", SCT, Radiologic infiltrate of lung]
    words: [infiltrate, focal infiltrate]
    present: There is an infiltrate.
  mass:
    label: Mass
    code: ["4147007", SCT, Mass]
    words: [mass]
    present: There is a mass.
  nodule:
    label: Nodule
    code: ["27925004", SCT, Nodule]
    words: [nodule, pulmonary nodule]
    present: There is a nodule.
  pleural_thickening:
    label: Pleural thickening
    code: ["73725006", SCT, Thickening of pleura]
    words: [pleural thickening]
    present: There is pleural thickening.
  pneumonia:
    label: Pneumonia
    code: ["233604007", SCT, Pneumonia]
    words: [pneumonia]
    present: There are signs of pneumonia.
  pneumothorax:
    label: Pneumothorax
    code: ["36118008", SCT, Pneumothorax]
    words: [pneumothorax]
    present: There is a pneumothorax.
