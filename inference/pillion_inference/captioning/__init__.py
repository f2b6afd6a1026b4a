"""From coded findings, or from a picture, to the words of a report."""
