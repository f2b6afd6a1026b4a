"""Instances to volumes, and results to DICOM objects. No network and no state."""
