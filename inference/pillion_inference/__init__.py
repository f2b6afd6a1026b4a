"""Arrays and geometry in, findings out. Knows no DICOM, broker or patient."""

import gc

# At the default of 700, a fifth of start-up goes to searching the libraries' objects for cycles.
gc.set_threshold(50_000)
