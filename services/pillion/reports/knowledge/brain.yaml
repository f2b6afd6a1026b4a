# Model-written, and not clinically reviewed.
series: Pillion
label: FLAIR abnormality
called: [tumor, tumour, lesion, mass, neoplas, glio, edema, necro, enhanc, core, flair, abnormal]
parts: [edema, core, enhancing]
upright: true
body_part: BRAIN
anatomy: ["12738006", SCT, Brain]
finding: ["52988006", SCT, Lesion]
procedure: ["25056-3", LN, MRI unspecified body region]

report:
  sides: {left: left side, right: right side, bilateral: both sides of the midline}
  impression: >-
    Abnormal FLAIR signal was outlined. The outline does not tell tumor from edema,
    treatment effect or other causes. Correlate with the other sequences and earlier studies.
  parts: >-
    Its parts are named as they would be in a glioma: enhancing, core (necrotic or not enhancing)
    and the edema around them.
  nothing_found: >-
    This model marked no FLAIR abnormality. That does not exclude a tumor or other disease.
  limits: >-
    The model was trained on adult gliomas before surgery.
    It does not look for lesions under 1 ml, hemorrhage, infarction or hydrocephalus.

types:
  heading: Tumor type
  names: {glioma: glioma, meningioma: meningioma, pituitary: pituitary tumor}
  likely: On T1 with contrast, the largest lesion most resembles a {}.
  abstained: >-
    None is suggested: the model is unsure, or the images are unlike those that it learned from.
  caveat: >-
    It knows only these three types, and sorts metastasis, lymphoma, abscess and all else into them.
