{{- $name := include "pillion.name" . }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{- merge (include "pillion.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "pillion.componentSelector" (list . "metrics") | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
      {{- if .Values.console.tls }}
      {{- /* The console and the metrics share a port, so those pods alone speak HTTPS. */}}
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
          regex: {{ include "pillion.componentOf" (list . "console") }}
          targetLabel: __scheme__
          replacement: https
      tlsConfig:
        serverName: {{ $name }}-console.{{ .Release.Namespace }}.svc
        ca:
          secret: {name: {{ quote .Values.tls.existingSecret }}, key: ca.crt}
      {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
{{- $chosen := .Values.prometheusRule }}
{{- $groups := (.Files.Get "files/alerts.yaml" | fromYaml).groups }}
{{- $scope := printf "job=\"%s-metrics\", namespace=%q" $name .Release.Namespace }}
{{- $unknown := concat $chosen.disabled (keys $chosen.overrides) }}
{{- range $group := $groups }}
  {{- $rules := list }}
  {{- range .rules }}
    {{- $unknown = without $unknown .alert }}
    {{- if not (has .alert $chosen.disabled) }}
      {{- $rule := mergeOverwrite . (get $chosen.overrides .alert | default dict) }}
      {{- $rules = append $rules (set $rule "expr" (replace "job=\"pillion\"" $scope $rule.expr)) }}
    {{- end }}
  {{- end }}
  {{- $_ := set $group "rules" $rules }}
{{- end }}
{{- with $unknown }}
  {{- fail (printf "prometheusRule: there is no alert %s" (first .)) }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{- merge (include "pillion.labels" . | fromYaml) $chosen.labels | toYaml | nindent 4 }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels: {{- merge (include "pillion.labels" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  pillion.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
