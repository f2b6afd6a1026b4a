# Model-written, and not clinically reviewed.
title: About your brain MRI
subject: Brain; Magnetic Resonance Imaging
marked_one: It marked one area that looks different from the brain around it.
marked_several: It marked {count} areas that look different from the brain around them.
sides:
  left: on the left side of your brain
  right: on the right side of your brain
  bilateral: on both sides of the middle of your brain
no_side: in your brain
caption_marked: One slice of your scan. The orange line shows what was marked.
caption_unmarked: One slice of your scan. Nothing is marked on it.
meaning: >-
  Many things can make part of the brain look bright on this kind of scan. Swelling, a scar or a
  growth are some of them. Some need care and some do not.
symptoms: >-
  Many people feel nothing. Some have headaches, seizures or a weak arm or leg. Some notice a
  change in their speech, sight or memory.
precautions: >-
  Keep your visits. Do not change any medicine because of this page. If you have had a seizure or
  passed out, ask your doctor before you drive or swim.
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
  It cannot tell you what a mark is, or if it will change. It does not look for very small spots,
  bleeding or strokes.
urgent: >-
  Whatever a scan shows, call your emergency number for a seizure or a sudden, very bad headache.
  Also call for new weakness or numbness, new trouble speaking or seeing, or if you become confused
  or hard to wake.
