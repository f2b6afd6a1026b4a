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
{{- if and (or .tls.listener .tls.pacs .console.tls) (not .tls.existingSecret) }}
  {{- fail "tls.listener, tls.pacs and console.tls need tls.existingSecret" }}
{{- end }}
{{- with .console }}
{{- if and (or .ingress.enabled .oidc.issuer) (not .url) }}
  {{- fail "console.ingress and console.oidc need console.url" }}
{{- end }}
{{- if and .url (not (or .tls .plainFromProxy)) }}
  {{- fail "passwords would reach the pods unencrypted: set console.tls, or accept that with console.plainFromProxy" }}
{{- end }}
{{- with .oidc }}
{{- if and (or .issuer .clientId .existingSecret .roles) (not (and .issuer .clientId .existingSecret .roles)) }}
  {{- fail "console.oidc needs issuer, clientId, existingSecret and roles" }}
{{- end }}
{{- $named := list }}
{{- range .roles }}
  {{- if has .role $named }}
    {{- fail (printf "console.oidc.roles names %s twice" .role) }}
  {{- end }}
  {{- $named = append $named .role }}
{{- end }}
{{- end }}
{{- end }}
{{- if and .networkPolicy.enabled .console.ingress.enabled (not .networkPolicy.consoleFrom) }}
  {{- fail "networkPolicy.consoleFrom must admit the ingress controller" }}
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
