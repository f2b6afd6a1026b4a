# Model-written, and not clinically reviewed.
title: About the picture of your skin
subject: Skin; Dermoscopy
marked_one: It marked one spot that looks different from the skin around it.
marked_several: >-
  It marked {count} spots that look different from the skin around them. The same spot may be
  marked in more than one picture.
sides: {left: on the left side of your body, right: on the right side of your body}
no_side: on the patch of skin in the picture
picture_sides: {left: Left side of your body, right: Right side of your body}
caption_marked: A close picture of your skin. The orange line shows the edge of the spot.
caption_unmarked: A close picture of your skin. Nothing is marked on it.
meaning: >-
  The program draws a line around the main spot in each picture, whatever that spot is. Most skin
  spots are moles or other harmless marks. A few need care.
symptoms: >-
  Most spots cause no feeling at all. Some itch, crust or bleed. Some change in size, shape or
  color.
precautions: >-
  Protect your skin from the sun with shade, clothes and sunscreen. Do not pick at a spot or try to
  remove it. A photo each month can help you see if it changes.
next: >-
  A doctor will look at the pictures, and often at your skin too. What the doctor says is what
  counts. You will be told if you need another visit or a test.
questions:
  - What do you think this spot is?
  - Should it be watched or tested?
  - What changes should I look for?
  - When will I hear from you?
questions_unmarked:
  - What did the doctor see?
  - What changes should I look for?
  - When will I hear from you?
limits: >-
  It cannot tell you what a spot is, or if it needs care. It has not seen the rest of your skin. It
  learned mostly from light skin.
urgent: >-
  Whatever a picture shows, get help the same day if bleeding will not stop, or if redness spreads
  and you have a fever. See a doctor soon if a spot grows, changes or does not heal.
