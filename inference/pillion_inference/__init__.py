"""Arrays and geometry in, findings out. Knows no DICOM, broker or patient."""
