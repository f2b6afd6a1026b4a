"""The analyzer: from a study's instances to its results."""
