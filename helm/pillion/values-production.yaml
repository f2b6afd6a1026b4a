# The cluster. It needs KEDA, the Prometheus Operator, GPU nodes, and the four Secrets named here.
# Give your own addresses, bucket and registry in a second values file. Until that sets
# `console.url`, the console is reached only by `kubectl port-forward`.
mode: cluster
pacs: PACS@pacs.example:2762
allowedSenders: [PACS@192.0.2.10]

image:
  worker: pillion-cuda

service:
  type: LoadBalancer
  port: 2762
  externalTrafficPolicy: Local

worker:
  resources:
    requests: {cpu: "4", memory: 8Gi}
    limits: {memory: 16Gi, nvidia.com/gpu: 1}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}

broker:
  existingSecret: pillion-broker
database:
  existingSecret: pillion-database
s3:
  url: s3://pillion/studies
  existingSecret: pillion-s3
  encryption: AES256
tls:
  existingSecret: pillion-tls
  listener: true
  pacs: true

autoscaling:
  enabled: true
podDisruptionBudget:
  enabled: true

networkPolicy:
  enabled: true
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # AMQPS, PostgreSQL and HTTPS. Add `to` with your servers' addresses.
  egress:
    - ports: [{port: 5671}, {port: 5432}, {port: 443}]

serviceMonitor:
  enabled: true
prometheusRule:
  enabled: true
dashboard:
  enabled: true
