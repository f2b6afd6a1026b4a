apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "pillion.name" . }}
  labels: {{- include "pillion.labels" . | nindent 4 }}
data:
  pillion.yaml: | {{- include "pillion.config" . | nindent 4 }}
