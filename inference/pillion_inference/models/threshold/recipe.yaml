name: threshold
kind: threshold  # it has no weights and no settings
