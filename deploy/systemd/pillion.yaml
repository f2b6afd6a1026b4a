# Put in your PACS's AE title, address and port. docs/configuration.md has every setting.
pacs: PACS@192.0.2.10:104
allowed_senders: [PACS@192.0.2.10]
host: 0.0.0.0
data_dir: /var/lib/pillion

# The console is at http://localhost:8112, for this machine alone. To open it to others:
# http_host: 0.0.0.0
# http_tls: true
# tls_certificate: /etc/pillion/tls.crt
# tls_key: /etc/pillion/tls.key
