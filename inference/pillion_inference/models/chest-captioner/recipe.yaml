name: chest-captioner
kind: captioner
source: terms
width: 256
headings:
  atelectasis: pulmonary atelectasis
  cardiomegaly: cardiomegaly
  consolidation: consolidation
  edema: pulmonary edema
  effusion: pleural effusion
  emphysema: emphysema
  fibrosis: pulmonary fibrosis
  hernia: hernia, hiatal
  infiltration: infiltrate
  mass: mass
  nodule: nodule
  pleural_thickening: thickening
  pneumonia: pneumonia
  pneumothorax: pneumothorax
unsaid: [left, right, bilateral, bilaterally, sided, basilar, bibasilar, base, basal, apical, upper,
  lower, middle, mid, lobe, lingular, small, large, tiny, trace, sized, mild, mildly, minimal,
  moderate, moderately, severe, marked, markedly, slightly, borderline, subsegmental, patchy,
  scattered, stable, unchanged, persistent, new, again, increased, increasing, improved, interval,
  chronic, acute, suspicious, significant]
training:
  data: {chest-iu: 1}
  steps: 7000
  batch: 32
  learning_rate: 0.002
  validate_every: 3500
search:
  beam: 4
  reward: {findings: 0.5, impression: 0.5}
