# Model-written, and not clinically reviewed.
series: Pillion ultrasound
label: Possible lesion
called: [tumor, tumour, lesion, mass, neoplas, nodule, carcinoma, cancer, cyst, fibroadenoma]
segment_per_finding: true
body_part: BREAST
anatomy: ["76752008", SCT, Breast]
finding: ["52988006", SCT, Lesion]
procedure: ["47079000", SCT, Ultrasonography of breast]

report:
  sides: {left: left breast, right: right breast}
  impression: >-
    A possible lesion was outlined. Each image is read alone, so one lesion may be listed once for
    each image. Cysts, fat lobules and shadows get marked too. No BI-RADS category is given.
  nothing_found: >-
    This model marked no lesion. That does not exclude cancer or other disease.
  limits: >-
    Only still B-mode images are read, so what the operator did not capture is not seen. Cine loops,
    Doppler and elastography are not read.
