# Model-written, and not clinically reviewed.
headings:
  seen: What the program saw
  meaning: What a mark can mean, in general
  symptoms: Symptoms that can go with it, in general
  precautions: General precautions
  next: What usually happens next
  questions: Questions to ask your doctor
  limits: What this program cannot tell
  urgent: General advice on when to get help at once
subject: "Subject heading (MeSH): {subject}"
introduction: >-
  A computer program looked at your pictures. This page tells you what it marked. It is not a
  diagnosis, and no doctor has checked it yet.
one_area: The area
numbered_area: Area {number}
place: "{area} is {place}."
size: It is about {size} across at its widest.
like: That is about as wide as {thing}.
things:
  2: the head of a pin
  3: a sesame seed
  4.5: a peppercorn
  6: a pencil eraser
  8: a pea
  12: a blueberry
  17: a grape
  23: a cherry
  32: a walnut
  43: a golf ball
  54: a plum
  67: a tennis ball
  82: an orange
  110: a grapefruit
  150: a small melon
no_size: The program cannot give a size from this picture.
more_areas: The report for your doctor lists the rest.
nothing_found: >-
  The program did not mark anything in these pictures. It looks for only some kinds of change, and
  it can miss them. So this result does not rule out a problem.
left_out: It could not use all of your pictures. The report for your doctor says why.
harmless: Harmless areas get marked too, and the program can miss things.
edges: {L: Your left, R: Your right, A: Front, P: Back, H: Top, F: Bottom}
usual_sides: Left and right are given the way such pictures are most often shown.
patient_id: Patient ID {id}
date: Pictures of {day} {month} {year}
months: [January, February, March, April, May, June, July, August, September, October, November,
  December]
contact: "If you have questions: {contact}"
revision: "Revision {number}: this page replaces any earlier one."
notice: >-
  Made by software (Pillion {version}, model {model}). Not reviewed by a person. Pillion is not a
  certified medical device.
authorship: Its wording is model-written and not clinically reviewed.
reviewed_introduction: >-
  A computer program looked at your pictures. This page tells you what it marked. {reviewer} has
  checked its result. This page is not a diagnosis.
reviewed_edited: The doctor changed the words of the report. Where the two differ, the report counts.
reviewed_next: >-
  Your own doctor will read the report and talk with you about it. You will be told if you need
  another visit or a test.
reviewed_notice: >-
  Made by software (Pillion {version}, model {model}). Reviewed by {reviewer}. Pillion is not a
  certified medical device.
