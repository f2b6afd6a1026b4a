# Model-written, and not clinically reviewed.
series: Pillion histology
label: Nuclei
body_part: BREAST
anatomy: ["76752008", SCT, Breast]
category: ["91723000", SCT, Anatomical Structure]
finding: ["84640000", SCT, Nucleus]
procedure: ["117259009", SCT, Microscopy]

report:
  sides: {left: left breast, right: right breast}
  impression: >-
    Nuclei were outlined and measured, whether epithelial, stromal or inflammatory. Neither the
    measures, the malignancy score nor the rule base is a diagnosis, and a low score does not
    exclude carcinoma.
  nothing_found: This model outlined no nucleus. That does not exclude carcinoma or other disease.
  limits: >-
    Do not rely on the malignancy score: it was learned from 20 patients of one laboratory, and
    follows that microscope's light more than the tissue. No subtype or grade is given. Cytoplasm is
    estimated as the tissue near nuclei, since H&E shows no cell borders. The rules are
    model-written, and smears are untested.

measures:
  nuclei: {code: [NUCLEI, 99PILLION, Number of nuclei], unit: ["{nuclei}", UCUM, nuclei]}
  density_per_mm2:
    label: density
    symbol: per mm² of tissue
    code: [DENSITY, 99PILLION, Nuclei per area of tissue]
    unit: [/mm2, UCUM, /mm2]
  density_per_mpx:
    label: scale unknown; density
    symbol: per million pixels of tissue
    code: [DENSITY, 99PILLION, Nuclei per area of tissue]
    unit: ["/10*6{pixels}", UCUM, per million pixels]
  area_um2:
    label: mean area
    symbol: µm²
    code: &area [AREA, 99PILLION, Mean nuclear area]
    unit: &um2 [um2, UCUM, um2]
  area_px: {label: mean area, symbol: pixels, code: *area, unit: &px ["{pixels}", UCUM, pixels]}
  large_area_um2:
    code: &large [LARGEAREA, 99PILLION, 90th percentile of nuclear area]
    unit: *um2
  large_area_px: {code: *large, unit: *px}
  perimeter_um: {code: &around [PERIMETER, 99PILLION, Mean nuclear perimeter], unit: [um, UCUM, um]}
  perimeter_px: {code: *around, unit: *px}
  size_variation:
    label: variation in size
    code: [VARIATION, 99PILLION, Coefficient of variation of nuclear area]
  roundness: {label: roundness, code: [ROUNDNESS, 99PILLION, Mean nuclear roundness]}
  irregularity: {code: [IRREGULARITY, 99PILLION, 90th percentile of nuclear irregularity]}
  staining: {label: staining, code: [STAINING, 99PILLION, Mean optical density of hematoxylin]}
  clumps: {label: share of clumps, code: [CLUMPS, 99PILLION, Share of nuclei that are clumps]}
  nucleus_to_cytoplasm:
    label: nucleus to cytoplasm
    code: [NCRATIO, 99PILLION, Estimated ratio of nucleus to cytoplasm]
  malignant: {label: malignancy score, code: [MALIGNANT, 99PILLION, Malignancy score]}
