# Model-written, and not clinically reviewed.
series: Pillion
label: FLAIR abnormality
parts: [edema, core, enhancing]
body_part: BRAIN
anatomy: ["12738006", SCT, Brain]
finding: ["52988006", SCT, Lesion]
procedure: ["25056-3", LN, MRI unspecified body region]

report:
  sides: {left: left side, right: right side, bilateral: both sides of the midline}
  impression: >-
    Abnormal FLAIR signal was outlined. The outline does not tell tumor from edema,
    treatment effect or other causes. Correlate with the other sequences and earlier studies.
  parts: >-
    Its parts are named as they would be in a glioma: enhancing, core (necrotic or not enhancing)
    and the edema around them.
  nothing_found: >-
    This model marked no FLAIR abnormality. That does not exclude a tumor or other disease.
  limits: >-
    The model was trained on adult gliomas before surgery.
    It does not look for lesions under 1 ml, hemorrhage, infarction or hydrocephalus.

summary:
  title: About your brain MRI
  introduction: >-
    A computer program looked at some of the pictures from your scan. This page tells you what it
    marked. It is not a diagnosis, and no doctor has checked it yet.
  seen_heading: What the program saw
  marked_one: It marked one area that looks different from the brain around it.
  marked_several: It marked {count} areas that look different from the brain around them.
  size: It is about {size} across at its widest.
  more_areas: The report for your doctor lists the rest.
  sides:
    left: on the left side of your brain
    right: on the right side of your brain
    bilateral: on both sides of the middle of your brain
  nothing_found: >-
    The program did not mark any area in these pictures. It looks for only one kind of change,
    and it can miss things. So this result does not rule out a problem.
  caption_marked: One slice of your scan. The orange line shows what was marked.
  caption_unmarked: One slice of your scan. Nothing is marked on it.
  edges: {L: Your left, R: Your right, A: Front, P: Back, H: Top, F: Bottom}
  after_findings:
    - heading: What a mark can mean, in general
      paragraphs:
        - >-
          Many things can make part of the brain look different on a scan. Some need care and some
          do not. The program cannot tell them apart. Harmless areas get marked too, and it can
          miss things.
    - &next
      heading: What happens next
      paragraphs:
        - >-
          A radiologist, a doctor who reads scans, will look at all of your pictures and write a
          report. That report is the one that counts. Your own doctor will go through it with you.
          Do not change any medicine because of this page.
    - heading: Questions you could ask
      bullets:
        - Does the radiologist agree with the mark?
        - Could it have to do with how I feel?
        - Do I need more tests?
        - When will I hear from you?
  after_nothing_found:
    - heading: What it cannot tell, in general
      paragraphs:
        - >-
          It does not look for very small spots, bleeding, strokes or many other conditions.
          When it does mark something, harmless areas get marked too.
    - *next
    - heading: Questions you could ask
      bullets:
        - What did the radiologist see?
        - What else could explain how I feel?
        - When will I hear from you?
  urgent:
    heading: General advice on when to get help at once
    paragraphs:
      - >-
        Whatever a scan shows, call your emergency number for a seizure, a sudden and very bad
        headache, new weakness or numbness, new trouble speaking or seeing, or if you become
        confused or hard to wake.
