{{- $type := include "pillion.serviceType" . }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "pillion.name" . }}-dicom
  labels: {{- include "pillion.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $type }}
  {{- if ne $type "ClusterIP" }}
  externalTrafficPolicy: {{ .Values.service.externalTrafficPolicy }}
  {{- end }}
  {{- if eq $type "LoadBalancer" }}
  loadBalancerSourceRanges: {{ include "pillion.senderNetworks" . }}
  {{- end }}
  selector: {{- include "pillion.componentSelector" (list . (include "pillion.componentOf" (list . "listener"))) | nindent 4 }}
  ports:
    - name: dicom
      port: {{ .Values.service.port }}
      targetPort: dicom
      {{- if and .Values.service.nodePort (ne $type "ClusterIP") }}
      nodePort: {{ .Values.service.nodePort }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "pillion.name" . }}-metrics
  labels: {{- include "pillion.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  {{- /* A pod that has lost the broker is not ready, and must still say so. */}}
  publishNotReadyAddresses: true
  selector: {{- include "pillion.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ include "pillion.httpPort" . }}, targetPort: http}
