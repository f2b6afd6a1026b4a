"""The listener: C-ECHO and C-STORE from the PACS."""
