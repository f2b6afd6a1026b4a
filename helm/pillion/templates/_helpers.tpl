{{/* Short enough for the longest suffix, and for a Job's name. */}}
{{- define "pillion.name" -}}
{{- $own := ternary .Release.Name (printf "%s-pillion" .Release.Name) (contains "pillion" .Release.Name) -}}
{{- .Values.fullnameOverride | default $own | trunc 48 | trimSuffix "-" -}}
{{- end }}

{{- define "pillion.selector" -}}
app.kubernetes.io/name: pillion
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "pillion.labels" -}}
{{ include "pillion.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes the root and a component. */}}
{{- define "pillion.componentSelector" -}}
{{ include "pillion.selector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Each Deployment, with the roles that it runs. */}}
{{- define "pillion.components" -}}
{{- if eq .Values.mode "cluster" -}}
listener: [listener]
worker: [analyzer, worker]
sender: [sender]
console: [console]
{{- else -}}
server: []
{{- end -}}
{{- end }}

{{/* Takes the root and a role, and gives the component that runs it. */}}
{{- define "pillion.componentOf" -}}
{{- ternary (last .) "server" (eq (first .).Values.mode "cluster") -}}
{{- end }}

{{- define "pillion.dicomPort" }}11112{{ end }}
{{- define "pillion.httpPort" }}8112{{ end }}

{{- define "pillion.aeTitle" -}}
{{- .Values.settings.ae_title | default "PILLION" -}}
{{- end }}

{{- define "pillion.serviceType" -}}
{{- ternary "ClusterIP" .Values.service.type (empty .Values.allowedSenders) -}}
{{- end }}

{{/* The senders' networks as a JSON list. It is empty if one may call from anywhere. */}}
{{- define "pillion.senderNetworks" -}}
{{- $networks := list -}}
{{- range .Values.allowedSenders -}}
  {{- if contains "@" . -}}
    {{- $address := splitList "@" . | last -}}
    {{- $bits := ternary "" (ternary "/128" "/32" (contains ":" $address)) (contains "/" $address) -}}
    {{- $networks = append $networks (print $address $bits) -}}
  {{- end -}}
{{- end -}}
{{- ternary (uniq $networks) list (eq (len $networks) (len .Values.allowedSenders)) | toJson -}}
{{- end }}

{{- define "pillion.tlsFiles" -}}
tls_certificate: /etc/pillion/tls/tls.crt
tls_key: /etc/pillion/tls/tls.key
tls_authority: /etc/pillion/tls/ca.crt
{{- end }}

{{/* pillion.yaml */}}
{{- define "pillion.config" -}}
{{- $own := dict
  "port" (include "pillion.dicomPort" . | int)
  "http_host" .Values.bindAddress
  "http_port" (include "pillion.httpPort" . | int)
  "data_dir" "/var/lib/pillion/data"
  "store" .Values.s3.url
  "s3_endpoint" .Values.s3.endpoint
  "s3_encryption" .Values.s3.encryption
  "s3_kms_key" .Values.s3.kmsKey
  "dicom_tls" .Values.tls.listener -}}
{{- if .Values.pacs -}}
  {{- $_ := set $own "destinations" (dict "pacs" (dict "address" .Values.pacs "tls" .Values.tls.pacs)) -}}
{{- end -}}
{{- if .Values.tls.existingSecret -}}
  {{- $own = merge $own (include "pillion.tlsFiles" . | fromYaml) -}}
{{- end -}}
{{- $config := deepCopy .Values.settings -}}
{{- range $name, $value := $own -}}
  {{- if $value -}}
    {{- $config = mergeOverwrite $config (dict $name $value) -}}
  {{- end -}}
{{- end -}}
{{- toYaml $config -}}
{{- end }}

{{/* The setting `oidc`. toJson would sort the roles, and their order decides who gets which. */}}
{{- define "pillion.oidc" -}}
{{- $roles := list -}}
{{- range .roles -}}
  {{- $roles = append $roles (printf "%q: %s" .role (toJson .groups)) -}}
{{- end -}}
{{- $rest := dict
  "issuer" .issuer
  "client_id" .clientId
  "client_secret_file" "/etc/pillion/oidc/client-secret"
  "scopes" .scopes
  "groups_claim" .groupsClaim -}}
{{- printf "{\"roles\": {%s}, %s" (join ", " $roles) (toJson $rest | trimPrefix "{") -}}
{{- end }}

{{/* What the spec of every pod has. */}}
{{- define "pillion.pod" -}}
automountServiceAccountToken: false
{{- /* A Service called pillion would set PILLION_PORT to tcp://... */}}
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{/* What every container has. Takes the root and "gateway" or "worker". */}}
{{- define "pillion.container" -}}
{{- $root := first . -}}
{{- $image := $root.Values.image -}}
{{- $repository := list $image.registry (get $image (last .)) | compact | join "/" -}}
name: pillion
image: {{ printf "%s:%s" $repository ($image.tag | default $root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
command: [pillion]
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "pillion.hookResources" -}}
requests: {cpu: 100m, memory: 256Mi}
limits: {memory: 1Gi}
{{- end }}

{{- define "pillion.mounts" -}}
- {name: tmp, mountPath: /tmp}
{{- if .Values.tls.existingSecret }}
- {name: tls, mountPath: /etc/pillion/tls, readOnly: true}
{{- end }}
{{- end }}

{{- define "pillion.volumes" -}}
- {name: tmp, emptyDir: {}}
{{- with .Values.tls.existingSecret }}
- name: tls
  secret: {secretName: {{ quote . }}, defaultMode: 288}
{{- end }}
{{- end }}

{{/* Takes `broker` or `database` of the values. */}}
{{- define "pillion.secretValue" -}}
valueFrom:
  secretKeyRef: {name: {{ quote .existingSecret }}, key: {{ quote .key }}}
{{- end }}

{{- define "pillion.testTitle" -}}
{{- include "pillion.secretValue" (dict "existingSecret" (printf "%s-test" (include "pillion.name" .)) "key" "ae-title") -}}
{{- end }}

{{- define "pillion.dnsEgress" -}}
- ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- end }}
