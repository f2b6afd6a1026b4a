host: 0.0.0.0
http_host: 0.0.0.0
allowed_senders: [PACS]
pacs: PACS@orthanc:4242
data_dir: /var/lib/pillion
# The host's browser arrives from Docker's bridge, and not from the container's loopback.
console_url: http://localhost:8112
viewer_url: http://localhost:3000/viewer?StudyInstanceUIDs={study_uid}
