"""Mamdani fuzzy rule bases, which a pathologist can read and edit."""
