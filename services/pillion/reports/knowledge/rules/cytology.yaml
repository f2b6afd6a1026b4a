# Model-written, and not clinically reviewed. The signs follow "Hybrid Intelligent System for
# Diagnosing Breast Pre-Cancerous and Cancerous Conditions Based on Image Analysis".
# To edit it, copy it to `rule_base_dir`, and check it with `pillion rules cytology`.
#
# A rule fires as far as all of `all` and one of `any` hold, times its weight.
# A condition is  [not] INPUT [is TERM [or TERM]].  An input without terms is a yes or no.

inputs:
  debris:
    label: Debris
    terms: &amounts  # a word, or a number from 0 to 1
      {low: {bell: [0, 0.25]}, medium: {bell: [0.5, 0.25]}, high: {bell: [1, 0.25]}}
  foamy_macrophages: {label: Foamy macrophages, terms: *amounts}
  ductal_cells: {label: Ductal cells, terms: *amounts}
  apocrine_change: {label: Apocrine change, terms: *amounts}
  protein_background: {label: Proteinaceous background, terms: *amounts}
  bipolar_nuclei: {label: Bare bipolar nuclei, terms: *amounts}
  groups: {label: Groups of cells, terms: [cribriform, tubular, finger-like, cup-shaped, loose]}
  # Both thresholds are a model's guess, and no smear has been seen: set them on your own cases.
  cell_size:
    label: Size of the larger nuclei
    measure: large_area_um2
    terms: {small: {falls: [60, 100]}, large: {rises: [60, 100]}}
  cell_shape:
    label: Shape of the less round nuclei
    measure: irregularity
    terms: {regular: {falls: [1.15, 1.4]}, irregular: {rises: [1.15, 1.4]}}

diagnoses:
  cyst: {label: cyst, malignant: false, severity: {bell: [0.1, 0.1]}}
  fibrocystic-change: {label: fibrocystic change, malignant: false, severity: {bell: [0.2, 0.1]}}
  fibroadenoma: {label: fibroadenoma, malignant: false, severity: {bell: [0.3, 0.1]}}
  benign-nuclei: {label: nuclei of benign look, malignant: false, severity: {bell: [0.2, 0.1]}}
  ductal-carcinoma:
    {label: invasive ductal carcinoma, malignant: true, severity: {bell: [0.85, 0.1]}}

rules:
  - name: debris, foam cells and apocrine cells
    all: [debris is medium or high, foamy_macrophages is medium or high,
      apocrine_change is medium or high]
    then: cyst
  - name: debris and foam cells with little else
    all: [debris is high, foamy_macrophages is high, ductal_cells is low]
    then: cyst
    weight: 0.7

  - name: every sign of fibrocystic change
    all: [ductal_cells is low or medium, protein_background is medium or high,
      apocrine_change is medium or high, foamy_macrophages is medium or high,
      bipolar_nuclei is medium or high]
    then: fibrocystic-change

  - name: finger-like groups and bipolar nuclei
    all: [ductal_cells is high, groups is finger-like, bipolar_nuclei is high]
    then: fibroadenoma
  - name: many cells and bipolar nuclei on a clean background
    all: [ductal_cells is high, bipolar_nuclei is high, debris is low, foamy_macrophages is low,
      apocrine_change is low, protein_background is low]
    then: fibroadenoma
    weight: 0.7

  - name: every sign of ductal carcinoma
    all: [ductal_cells is high, groups is loose, bipolar_nuclei is low, cell_size is large,
      cell_shape is irregular]
    then: ductal-carcinoma
  - name: atypical groups without bipolar nuclei
    all: [ductal_cells is high, bipolar_nuclei is low,
      groups is loose or cribriform or tubular or cup-shaped]
    any: [cell_size is large, cell_shape is irregular]
    then: ductal-carcinoma
    weight: 0.8

  # These two need no reader.
  - name: large and irregular nuclei
    all: [cell_size is large, cell_shape is irregular]
    then: ductal-carcinoma
    weight: 0.7
  - name: small and regular nuclei
    all: [cell_size is small, cell_shape is regular]
    then: benign-nuclei
    weight: 0.7
