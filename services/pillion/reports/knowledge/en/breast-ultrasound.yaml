# Model-written, and not clinically reviewed.
title: About your breast ultrasound
subject: Ultrasonography, Mammary
marked_one: It marked one area that looks different from the breast around it.
marked_several: >-
  It marked {count} areas that look different from the breast around them. The same spot may be
  marked in more than one picture.
sides: {left: in your left breast, right: in your right breast}
no_side: in one of the pictures
picture_sides: {left: Your left breast, right: Your right breast}
caption_marked: One of your pictures. The orange line shows what was marked.
caption_unmarked: One of your pictures. Nothing is marked on it.
meaning: >-
  Breasts often have lumps and thicker areas, and most are harmless. Some are small sacs of fluid.
  A few need care, so a doctor checks each one.
symptoms: >-
  Most people feel nothing. Some feel a lump or a sore spot. Some see a change in the skin or the
  nipple.
precautions: >-
  Keep your visits, and go back if you are asked to. Get to know how your breasts look and feel.
  Do not change any medicine because of this page.
next: >-
  A radiologist, a doctor who reads scans, will look at all of your pictures and write a report.
  That report is the one that counts. Your own doctor will go through it with you, and tell you if
  you need more tests.
questions:
  - Does the radiologist agree with the mark?
  - Was it there on my earlier pictures?
  - Do I need more tests?
  - When will I hear from you?
questions_unmarked:
  - What did the radiologist see?
  - When is my next check due?
  - When will I hear from you?
urgent: >-
  Whatever a picture shows, get help the same day for a hot, red, painful breast with a fever. Tell
  your doctor soon about a new lump, a change in the skin or nipple, or fluid from a nipple.
limits: >-
  It cannot tell you what a mark is, or if it needs care. It sees only the still pictures that were
  saved, not your whole breast.
