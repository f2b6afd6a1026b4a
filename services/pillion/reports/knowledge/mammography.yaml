# Model-written, and not clinically reviewed.
series: Pillion mammography
label: Possible mass
called: [tumor, tumour, lesion, mass, neoplas, nodule, carcinoma, cancer, cyst]
segment_per_finding: true
body_part: BREAST
anatomy: ["76752008", SCT, Breast]
finding: ["4147007", SCT, Mass]
procedure: ["71651007", SCT, Mammography]

report:
  sides: {left: left breast, right: right breast}
  impression: >-
    A possible mass was outlined. Each view is read alone, so one mass may be listed once for each
    view. Overlapping tissue and lymph nodes get marked too. No BI-RADS category is given.
  nothing_found: >-
    This model marked no mass. That does not exclude cancer or other disease.
  limits: >-
    Calcifications are not looked for, nor are asymmetry and architectural distortion. The model
    misses masses, above all in dense breasts, and does not compare sides or earlier studies.
