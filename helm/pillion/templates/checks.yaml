{{- /* What the values must agree on. The schema checks each by itself. */ -}}
{{- with .Values }}
{{- $cluster := eq .mode "cluster" }}
{{- if and $cluster (not (and .broker.existingSecret .database.existingSecret .s3.url)) }}
  {{- fail "cluster mode needs broker.existingSecret, database.existingSecret and s3.url" }}
{{- end }}
{{- if and $cluster (not (or .pacs .settings.destinations)) }}
  {{- fail "cluster mode needs pacs or settings.destinations" }}
{{- end }}
{{- if and (not $cluster) (or .autoscaling.enabled (gt (int .worker.replicas) 1)) }}
  {{- fail "more than one worker, and autoscaling, need mode: cluster" }}
{{- end }}
{{- if gt (int .autoscaling.minReplicas) (int .autoscaling.maxReplicas) }}
  {{- fail "autoscaling.minReplicas is above maxReplicas" }}
{{- end }}
{{- if and (or .tls.listener .tls.pacs) (not .tls.existingSecret) }}
  {{- fail "tls.listener and tls.pacs need tls.existingSecret" }}
{{- end }}
{{- if and .s3.kmsKey (ne .s3.encryption "aws:kms") }}
  {{- fail "s3.kmsKey needs s3.encryption: aws:kms" }}
{{- end }}
{{- if not (or .allowedSenders .test.enabled) }}
  {{- fail "allowedSenders must name who may send" }}
{{- end }}
{{- if and .networkPolicy.enabled (or .broker.existingSecret .database.existingSecret .s3.url) (not .networkPolicy.egress) }}
  {{- fail "networkPolicy.egress must open the way to the broker, the database and S3" }}
{{- end }}
{{- end }}
