"""Pillion's gateway: DICOM in, DICOM out. It never imports torch."""
