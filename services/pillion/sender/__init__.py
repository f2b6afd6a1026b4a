"""The sender: stored results to the PACS."""
