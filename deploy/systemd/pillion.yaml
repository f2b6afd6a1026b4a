# Put in your PACS's AE title, address and port. docs/configuration.md has every setting.
pacs: PACS@192.0.2.10:104
allowed_senders: [PACS@192.0.2.10]
host: 0.0.0.0
data_dir: /var/lib/pillion
