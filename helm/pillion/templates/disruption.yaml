{{- if .Values.podDisruptionBudget.enabled }}
{{- range $component, $_ := include "pillion.components" . | fromYaml }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "pillion.name" $ }}-{{ $component }}
  labels: {{- include "pillion.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "pillion.componentSelector" (list $ $component) | nindent 6 }}
{{- end }}
{{- end }}
