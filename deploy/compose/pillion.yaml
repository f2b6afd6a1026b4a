host: 0.0.0.0
http_host: 0.0.0.0
allowed_senders: [PACS]
pacs: PACS@orthanc:4242
data_dir: /var/lib/pillion
