# Model-written, and not clinically reviewed.
series: Pillion mammography
label: Possible mass
segment_per_finding: true
body_part: BREAST
anatomy: ["76752008", SCT, Breast]
finding: ["4147007", SCT, Mass]
procedure: ["71651007", SCT, Mammography]

report:
  sides: {left: left breast, right: right breast}
  impression: >-
    A possible mass was outlined. Each view is read alone, so one mass may be listed once for each
    view. Overlapping tissue and lymph nodes get marked too. No BI-RADS category is given.
  nothing_found: >-
    This model marked no mass. That does not exclude cancer or other disease.
  limits: >-
    Calcifications are not looked for, nor are asymmetry and architectural distortion. The model
    misses masses, above all in dense breasts, and does not compare sides or earlier studies.

summary:
  title: About your mammogram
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
          It does not look for tiny specks of calcium, which a radiologist also checks.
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
