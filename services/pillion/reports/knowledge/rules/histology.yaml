# Model-written, and not clinically reviewed. The signs follow "Hybrid Intelligent System for
# Diagnosing Breast Pre-Cancerous and Cancerous Conditions Based on Image Analysis".
# To edit it, copy it to `rule_base_dir`, and check it with `pillion rules histology`.
#
# A rule fires as far as all of `all` and one of `any` hold, times its weight.
# A condition is  [not] INPUT [is TERM [or TERM]].  An input without terms is a yes or no.

inputs:
  # Connective tissue
  hyalinosis: {label: Hyalinosis}
  connective_proliferation: {label: Proliferating connective tissue}
  periductal_fibrosis: {label: Much connective tissue around glands and ducts}
  scant_stroma: {label: Scant stroma}
  stroma: {label: Kind of connective tissue, terms: [loose-basophilic, coarse-oxyphilic]}
  # Cysts, ducts and glands
  alveolar_cysts: {label: Small alveolar cysts}
  nested_cysts: {label: Nested cysts}
  dilated_ducts: {label: Dilated ducts}
  dilated_interlobular_ducts: {label: Dilated interlobular ducts}
  atrophy_with_cysts: {label: Glandular atrophy with cysts}
  duct_proliferation: {label: Proliferating small ducts and alveoli}
  two_cell_layers: {label: Ducts lined by both cell layers}
  pseudo_papillae: {label: Pseudo-papillae}
  pseudo_glands: {label: Pseudo-glands}
  # Epithelium
  lightening_epithelium: {label: Dark epithelium turning light}
  epithelial_atrophy: {label: Epithelial atrophy}
  myoepithelial_proliferation: {label: Proliferating myoepithelium}
  myoepithelial_migration: {label: Myoepithelium moving into the connective tissue}
  basement_membrane: {label: Basement membrane, terms: [intact, absent, breached]}
  # Cells. Both thresholds are a model's guess: set them on your own cases.
  cell_size:
    label: Size of the larger nuclei
    measure: large_area_um2
    terms: {usual: {falls: [60, 90]}, enlarged: {rises: [60, 90]}}
  cell_variety:
    label: Variety of the nuclei
    measure: size_variation
    terms: {uniform: {falls: [0.5, 0.7]}, varied: {rises: [0.5, 0.7]}}
  atypical_mitoses: {label: Atypical mitoses}
  filled_ducts: {label: Malignant cells filling ducts}
  necrosis: {label: Necrosis, terms: [isolated, multiple]}
  fat_invasion: {label: Growth into fat}
  tubular_structures: {label: Tubular structures}
  microcalcification: {label: Microcalcification}

exclusive:
  - [lightening_epithelium, periductal_fibrosis]
  - [periductal_fibrosis, pseudo_papillae]
  - [dilated_ducts, periductal_fibrosis]
  - [pseudo_papillae, atrophy_with_cysts]
  - [lightening_epithelium, atrophy_with_cysts]

diagnoses:
  non-proliferative-mastopathy:
    {label: non-proliferative mastopathy, malignant: false, severity: {bell: [0.1, 0.1]}}
  fibroadenoma: {label: fibroadenoma, malignant: false, severity: {bell: [0.25, 0.1]}}
  proliferative-mastopathy:
    {label: proliferative mastopathy, malignant: false, severity: {bell: [0.4, 0.1]}}
  carcinoma-in-situ: {label: carcinoma in situ, malignant: true, severity: {bell: [0.7, 0.1]}}
  invasive-carcinoma: {label: invasive carcinoma, malignant: true, severity: {bell: [0.9, 0.1]}}

rules:
  - name: fibrosis with cysts or duct changes
    all: [hyalinosis, connective_proliferation]
    any: [alveolar_cysts, nested_cysts, dilated_ducts, lightening_epithelium, periductal_fibrosis,
      pseudo_papillae, atrophy_with_cysts]
    then: non-proliferative-mastopathy

  - name: every sign of proliferative mastopathy
    all: [myoepithelial_proliferation, duct_proliferation, dilated_interlobular_ducts, scant_stroma,
      basement_membrane is absent, myoepithelial_migration]
    then: proliferative-mastopathy
  - name: proliferating myoepithelium and ducts
    all: [myoepithelial_proliferation, duct_proliferation]
    any: [dilated_interlobular_ducts, scant_stroma, basement_membrane is absent,
      myoepithelial_migration]
    then: proliferative-mastopathy
    weight: 0.8

  - name: every sign of fibroadenoma
    all: [duct_proliferation, stroma is loose-basophilic or coarse-oxyphilic, two_cell_layers,
      pseudo_glands, hyalinosis, epithelial_atrophy]
    then: fibroadenoma
  - name: ducts growing in their own stroma
    all: [duct_proliferation, stroma is loose-basophilic or coarse-oxyphilic]
    any: [two_cell_layers, pseudo_glands, epithelial_atrophy]
    then: fibroadenoma
    weight: 0.8
  - name: ducts with both layers and quiet cells
    all: [duct_proliferation, two_cell_layers, cell_size is usual, cell_variety is uniform]
    then: fibroadenoma
    weight: 0.7

  - name: every sign of carcinoma in situ
    all: [cell_variety is varied, cell_size is enlarged, atypical_mitoses, filled_ducts,
      necrosis is isolated, basement_membrane is intact]
    then: carcinoma-in-situ
  - name: filled ducts within their membrane
    all: [filled_ducts, basement_membrane is intact]
    any: [cell_variety is varied, cell_size is enlarged, atypical_mitoses, necrosis is isolated]
    then: carcinoma-in-situ
    weight: 0.8

  - name: every sign of invasive carcinoma
    all: [cell_variety is varied, cell_size is enlarged, atypical_mitoses,
      basement_membrane is breached, fat_invasion, tubular_structures, necrosis is multiple,
      microcalcification]
    then: invasive-carcinoma
  - name: atypical cells through the membrane
    all: [basement_membrane is breached]
    any: [cell_variety is varied, cell_size is enlarged, atypical_mitoses, tubular_structures,
      necrosis is multiple, microcalcification]
    then: invasive-carcinoma
    weight: 0.8
  - name: atypical cells in fat
    all: [fat_invasion]
    any: [cell_variety is varied, cell_size is enlarged, atypical_mitoses]
    then: invasive-carcinoma
    weight: 0.7
