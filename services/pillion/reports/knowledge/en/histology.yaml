# Model-written, and not clinically reviewed.
title: About your breast sample
subject: Breast; Microscopy
marked_one: >-
  It looked at your sample as seen through a microscope. It drew a line around the center of each
  cell that it found, and measured those shapes. Every sample has such cells, so the lines alone do
  not mean that something is wrong.
marked_several: >-
  It looked at {count} pictures of your sample as seen through a microscope. It drew a line around
  the center of each cell that it found, and measured those shapes. Every sample has such cells, so
  the lines alone do not mean that something is wrong.
picture_sides: {left: From your left breast, right: From your right breast}
caption_marked: A tiny part of your sample. The colors are dyes. The green lines show what was marked.
caption_unmarked: A tiny part of your sample. The colors are dyes. Nothing is marked on it.
meaning: >-
  The size and shape of cells are among the things that a doctor looks at. They vary for many
  reasons. Many changes in the breast need no care, and some do.
symptoms: >-
  Many people feel nothing. Some feel a lump. The place where the sample was taken can be sore or
  bruised for some days.
precautions: >-
  Keep the place clean and dry, as you were told. Keep your visits. Do not change any medicine
  because of this page.
next: >-
  A pathologist, a doctor who studies samples, will look at all of yours and write a report. That
  report is the one that counts. It can take some days. Your own doctor will go through it with you.
questions:
  - What did the pathologist see?
  - Was there enough of the sample?
  - Do I need more tests?
  - When will I hear from you?
questions_unmarked:
  - What did the pathologist see?
  - Was there enough of the sample?
  - When will I hear from you?
limits: >-
  It cannot tell you what the sample shows, or if you need care. It may have seen only a part of it.
urgent: >-
  Whatever a sample shows, get help the same day if the place bleeds and will not stop, or swells
  fast. Do the same if it is hot and red, or if you have a fever.
