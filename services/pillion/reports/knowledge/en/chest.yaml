# Model-written, and not clinically reviewed.
title: About your chest X-ray
subject: Radiography, Thoracic
marked_one: It marked one thing for a doctor to check.
marked_several: It marked {count} things for a doctor to check.
signs:
  atelectasis:
    seen: Part of a lung may not be fully filled with air.
    meaning: A lung can hold less air after shallow breaths or time in bed.
  cardiomegaly:
    seen: The outline of your heart may look wide.
    meaning: A heart can look wide from strain, or just from how the picture was taken.
  consolidation:
    seen: There may be a dense patch in a lung.
    meaning: A patch can show up when part of a lung holds fluid in place of air.
  edema:
    seen: There may be extra fluid in the lungs.
    meaning: Fluid can build up in the lungs when the body holds too much water.
  effusion:
    seen: There may be fluid in the space around a lung.
    meaning: Fluid can collect around a lung for many reasons.
  emphysema:
    seen: Your lungs may look more full of air than usual.
    meaning: Lungs can look full from trapped air, or just from a deep breath.
  fibrosis:
    seen: There may be fine lines in a lung.
    meaning: Fine lines can be scars from a past illness.
  hernia:
    seen: There may be a bulge low in the chest.
    meaning: A bulge there can be the top of the stomach.
  infiltration:
    seen: There may be a hazy area in a lung.
    meaning: A lung can look hazy from fluid, from germs or from a shallow breath.
  mass:
    seen: There may be a round shadow in the chest.
    meaning: A shadow can be a growth, or just parts of the body that overlap.
  nodule:
    seen: There may be a spot in a lung.
    meaning: Spots are common, and many are old scars.
  pleural_thickening:
    seen: The lining around a lung may look thick.
    meaning: The lining can stay thick after a past illness.
  pneumonia:
    seen: There may be a cloudy area in a lung.
    meaning: A lung can look cloudy from fluid, from germs or from a shallow breath.
  pneumothorax:
    seen: There may be air in the space around a lung.
    meaning: Air can leak around a lung. A skin fold can look the same.
caption_marked: Your X-ray. The orange glow shows where the program looked most. It is not an edge.
caption_unmarked: Your X-ray. Nothing is marked on it.
meaning: Many things can change how a chest looks on an X-ray. Some need care and some do not.
symptoms: >-
  Some people feel nothing. Some have a cough, a fever or chest pain. Some are short of breath or
  have swollen ankles.
precautions: >-
  Keep your visits, and stay away from smoke. Do not change any medicine because of this page. If
  you are short of breath, ask your doctor before you fly.
next: >-
  A radiologist, a doctor who reads scans, will look at all of your pictures and write a report.
  That report is the one that counts. Your own doctor will go through it with you, and tell you if
  you need more tests.
questions:
  - Does the radiologist agree with the mark?
  - Could it have to do with how I feel?
  - Do I need more tests?
  - When will I hear from you?
questions_unmarked:
  - What did the radiologist see?
  - What else could explain how I feel?
  - When will I hear from you?
limits: >-
  It cannot tell you the cause of a mark. It does not look at bones, or at your older pictures. It
  often misses small things.
urgent: >-
  Whatever an X-ray shows, call your emergency number if it is hard to breathe or you have sudden
  or bad chest pain. Also call if you cough up blood, faint, or have blue lips.
