{{- define "pillion.migrationHook" -}}
helm.sh/hook: pre-install,pre-upgrade
helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- if .Values.database.existingSecret }}
{{- /* It runs before the release's ConfigMap, service account and policies exist. */}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "pillion.name" . }}-migrate
  labels: {{- include "pillion.labels" . | nindent 4 }}
  annotations: {{- include "pillion.migrationHook" . | nindent 4 }}
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- include "pillion.componentSelector" (list . "migrate") | nindent 8 }}
    spec:
      {{- include "pillion.pod" . | nindent 6 }}
      restartPolicy: Never
      {{- with pick .Values.sender "nodeSelector" "tolerations" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      containers:
        - {{- include "pillion.container" (list . "gateway") | nindent 10 }}
          args: [migrate]
          env:
            - name: PILLION_DATABASE
              {{- include "pillion.secretValue" .Values.database | nindent 14 }}
          resources: {{- include "pillion.hookResources" . | nindent 12 }}
          volumeMounts: {{- include "pillion.mounts" . | nindent 12 }}
      volumes: {{- include "pillion.volumes" . | nindent 8 }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "pillion.name" . }}-migrate
  labels: {{- include "pillion.labels" . | nindent 4 }}
  annotations: {{- include "pillion.migrationHook" . | nindent 4 }}
    helm.sh/hook-weight: "-1"
spec:
  podSelector:
    matchLabels: {{- include "pillion.componentSelector" (list . "migrate") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    {{- include "pillion.dnsEgress" . | nindent 4 }}
    {{- toYaml .Values.networkPolicy.egress | nindent 4 }}
{{- end }}
{{- end }}
