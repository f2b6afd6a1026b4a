# These follow the site's own rules. Each analysis then checks what it is offered.
- {modality: MR, analyses: brain}
- {modality: MG, analyses: mammography}
- {modality: US, analyses: breast-ultrasound}
- {modality: [CR, DX], analyses: chest}
- {modality: [DMS, XC], analyses: skin}
- sop_class: [Dermoscopic Photography Image Storage, VL Photographic Image Storage]
  analyses: skin
- {modality: [SM, GM], analyses: histology}
- {sop_class: ["VL *Microscop* Image Storage"], analyses: histology}
