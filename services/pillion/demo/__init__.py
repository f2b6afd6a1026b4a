"""What it takes to try Pillion without a hospital: a stand-in PACS and a synthetic head."""
