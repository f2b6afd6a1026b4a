# One CPU pod with a volume. Set `pacs` and `allowedSenders`; values-production.yaml is the cluster.

# Where results go, as AET@HOST:PORT.
pacs: ""
# Who may send, each as AET@ADDRESS, AET@NETWORK/BITS or AET. If every one has an address, the load
# balancer and the NetworkPolicy admit only those.
allowedSenders: []
# Any other setting of docs/configuration.md, such as `destinations`, `viewer_url` or `learning`.
settings: {}

# single: every role in one pod, set up by `worker`.
# cluster: listeners, workers, senders and consoles, which need `broker`, `database` and `s3`.
mode: single
fullnameOverride: ""
# "::" in an IPv6 cluster.
bindAddress: 0.0.0.0

image:
  # Where you pushed the images of deploy/Dockerfile, such as registry.example/radiology.
  registry: ""
  # The chart's appVersion if empty.
  tag: ""
  gateway: pillion-gateway
  worker: pillion-cpu
  pullPolicy: IfNotPresent
  pullSecrets: []

# The DICOM Service. It is a ClusterIP for as long as there is no allowed sender.
service:
  type: LoadBalancer
  port: 11112
  nodePort: null
  annotations: {}
  # Local keeps the sender's address, which `allowedSenders` is checked against.
  externalTrafficPolicy: Local

# The ledger and the store in single mode. Uninstalling leaves the volume.
persistence:
  size: 100Gi
  # Name a class that encrypts. It must give a block device: SQLite is not safe on NFS.
  storageClass: ""
  existingClaim: ""

# Each role also takes nodeSelector, tolerations, affinity, topologySpreadConstraints,
# priorityClassName, runtimeClassName and podAnnotations.
listener:
  replicas: 2
  # How long a stopping listener still accepts callers, while the load balancer drops it.
  drainSeconds: 15
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 8Gi}
worker:
  replicas: 1
  resources:
    requests: {cpu: "2", memory: 4Gi}
    limits: {memory: 12Gi}
sender:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}

# Until `url` or `tls` is set, the console answers only through `kubectl port-forward`.
console:
  # Where people open it, as https://HOST. It needs `tls` or `plainFromProxy`.
  url: ""
  # The pods speak HTTPS, with the certificate in tls.existingSecret.
  tls: false
  # Lets passwords and patients' pages travel unencrypted between your proxy and the pods.
  # Only for a cluster that encrypts its own network.
  plainFromProxy: false
  # The addresses or networks of the proxy, whose X-Forwarded-For is believed. Until it is named,
  # sign-in throttling and the audit log take everyone behind it for one caller.
  trustedProxies: []
  # For the host of `url`.
  ingress:
    enabled: false
    className: ""
    # The certificate that browsers see. Empty for the controller's default.
    tlsSecret: ""
    annotations: {}
  # Sign-in through OpenID Connect. The redirect URI is `url` with /sign-in/oidc/done.
  oidc:
    issuer: ""
    clientId: ""
    # The Secret and key that hold the client secret.
    existingSecret: ""
    key: client-secret
    scopes: openid profile
    groupsClaim: groups
    # Someone in several groups gets the first role that fits:
    # [{role: radiologist, groups: [radiology]}, {role: administrator, groups: [pacs-admins]}]
    roles: []
  # The rest is for cluster mode. nodeSelector and tolerations are the sender's unless given.
  replicas: 2
  drainSeconds: 5
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 8Gi}

# Secrets that hold an amqp(s):// and a postgresql:// URL.
broker:
  existingSecret: ""
  key: url
database:
  existingSecret: ""
  key: url

s3:
  # s3://BUCKET/PREFIX
  url: ""
  # Empty for AWS.
  endpoint: ""
  region: ""
  # Holds AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Empty where the service account has a role.
  existingSecret: ""
  # Server-side encryption: AES256, or aws:kms with an optional key.
  encryption: ""
  kmsKey: ""

tls:
  # Holds tls.crt, tls.key and ca.crt, which appear in /etc/pillion/tls.
  existingSecret: ""
  # Senders must speak TLS, and show a certificate from ca.crt.
  listener: false
  # Results go to `pacs` over TLS.
  pacs: false

# Scales the workers by KEDA, in place of worker.replicas.
autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 8
  # Studies per worker, waiting and running together.
  jobsPerWorker: 4
  scaleDownSeconds: 600
  # The key in broker.existingSecret with the management API's URL: https://USER:PASSWORD@HOST:15671/VHOST
  managementKey: management-url

podDisruptionBudget:
  enabled: false

networkPolicy:
  enabled: false
  # Peers that may read /metrics.
  metricsFrom: []
  # Peers that may reach the console, such as the ingress controller's pods.
  consoleFrom: []
  # Egress rules to the broker, the database and S3. DNS is always allowed.
  egress: []
  # More rules for the sender alone, to `settings.destinations`. The port of `pacs` is always allowed.
  senderEgress: []
  # Rules from the console to the identity provider. If empty, the issuer's port at any address.
  consoleEgress: []

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
# The alerts of docs/alerts.md. They need the ServiceMonitor's job name.
prometheusRule:
  enabled: false
  labels: {}
  # Names of alerts to leave out.
  disabled: []
  # Fields to replace, by alert: {PillionPacsSilent: {for: 72h}}
  overrides: {}
# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# `helm test` calls the listener under an AE title that is allowed from any address, and is therefore
# random and kept in a Secret. Give your own where the chart is rendered without a cluster (Argo CD).
test:
  enabled: true
  aeTitle: ""

serviceAccount:
  annotations: {}
# The user of the images. Set the three ids to null where the platform assigns them (OpenShift).
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
# For the pods that serve, such as a DICOMweb token or the folder of `summary_dir`.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
