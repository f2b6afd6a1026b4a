# Model-written, and not clinically reviewed.
series: Pillion ultrasound
label: Possible lesion
segment_per_finding: true
body_part: BREAST
anatomy: ["76752008", SCT, Breast]
finding: ["52988006", SCT, Lesion]
procedure: ["47079000", SCT, Ultrasonography of breast]

report:
  sides: {left: left breast, right: right breast}
  impression: >-
    A possible lesion was outlined. Each image is read alone, so one lesion may be listed once for
    each image. Cysts, fat lobules and shadows get marked too. No BI-RADS category is given.
  nothing_found: >-
    This model marked no lesion. That does not exclude cancer or other disease.
  limits: >-
    Only still B-mode images are read, so what the operator did not capture is not seen. Cine loops,
    Doppler and elastography are not read.

summary:
  title: About your breast ultrasound
  introduction: >-
    A computer program looked at your pictures. This page tells you what it marked. It is not a
    diagnosis, and no doctor has checked it yet.
  seen_heading: What the program saw
  marked_one: It marked one area that looks different from the breast around it.
  marked_several: >-
    It marked {count} areas that look different from the breast around them. The same spot may be
    marked in more than one picture.
  size: It is about {size} across at its widest.
  more_areas: The report for your doctor lists the rest.
  sides: {left: in your left breast, right: in your right breast}
  nothing_found: >-
    The program did not mark any area in these pictures. It looks for only one kind of change,
    and it can miss things. So this result does not rule out a problem.
  left_out: It could not use some of your pictures. The report for your doctor lists them.
  caption_marked: One of your pictures. The orange line shows what was marked.
  caption_unmarked: One of your pictures. Nothing is marked on it.
  after_findings:
    - heading: What a mark can mean, in general
      paragraphs:
        - >-
          Breasts often have lumps and thicker areas, and most are harmless. The program cannot
          tell which ones need care. Harmless areas get marked too, and it can miss things.
    - &next
      heading: What happens next
      paragraphs:
        - >-
          A radiologist, a doctor who reads scans, will look at all of your pictures and write a
          report. That report is the one that counts. You will be told if you need more tests.
    - heading: Questions you could ask
      bullets:
        - Does the radiologist agree with the mark?
        - Was it there on my earlier pictures?
        - Do I need more tests?
        - When will I hear from you?
  after_nothing_found:
    - heading: What it cannot tell, in general
      paragraphs:
        - >-
          It sees only the still pictures that were saved, not your whole breast.
          When it does mark something, harmless areas get marked too.
    - *next
    - heading: Questions you could ask
      bullets:
        - What did the radiologist see?
        - When is my next check due?
        - When will I hear from you?
  urgent:
    heading: General advice on when to see a doctor soon
    paragraphs:
      - >-
        Whatever a picture shows, tell your doctor about a new lump, a change in the skin or nipple,
        or fluid from a nipple. Get help the same day for a hot, red, painful breast with a fever.
