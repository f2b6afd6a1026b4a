# Model-written, and not clinically reviewed.
series: Pillion skin
label: Skin lesion
called: [tumor, tumour, lesion, nevus, naevus, mole, melanoma]
segment_per_finding: true
body_part: SKIN
anatomy: ["39937001", SCT, Skin]
finding: ["52988006", SCT, Lesion]
procedure: ["446078004", SCT, Dermoscopic photography]

report:
  sides: {left: left side, right: right side}
  impression: >-
    One lesion was outlined in each picture. The melanoma score runs from 0 to 1 and is no
    diagnosis: a low score does not exclude melanoma. Asymmetry is 0 for a symmetric shape, and
    border irregularity is 1 for a circle.
  nothing_found: This model outlined no lesion. That does not exclude skin cancer.
  limits: >-
    The model learned from dermoscopy of nevi, seborrheic keratoses and melanomas, three in ten of
    them melanomas, and nearly all on light skin. It has seen no basal or squamous cell carcinoma
    and no ordinary photograph.

measures:
  asymmetry: {label: asymmetry, code: [ASYMMETRY, 99PILLION, Asymmetry]}
  border_irregularity: {label: border irregularity, code: [BORDER, 99PILLION, Border irregularity]}
  color_variation: {label: color variation, code: [COLOR, 99PILLION, Color variation in CIELAB]}
  melanoma: {label: melanoma score, code: [MELANOMA, 99PILLION, Melanoma score]}
