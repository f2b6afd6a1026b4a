{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $listener := include "pillion.componentOf" (list . "listener") }}
{{- $sender := include "pillion.componentOf" (list . "sender") }}
{{- $console := include "pillion.componentOf" (list . "console") }}
{{- range $component, $_ := include "pillion.components" . | fromYaml }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "pillion.name" $ }}-{{ $component }}
  labels: {{- include "pillion.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "pillion.componentSelector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- with $policy.metricsFrom }}
    - ports: [{port: http}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- if eq $component $listener }}
    - ports: [{port: dicom}]
      {{- with include "pillion.senderNetworks" $ | fromJsonArray }}
      from:
        {{- range . }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
        - podSelector:
            matchLabels: {{- include "pillion.componentSelector" (list $ "test") | nindent 14 }}
      {{- end }}
    {{- end }}
    {{- if and (eq $component $console) $policy.consoleFrom }}
    - ports: [{port: http}]
      from: {{- toYaml $policy.consoleFrom | nindent 8 }}
    {{- end }}
  egress:
    {{- include "pillion.dnsEgress" $ | nindent 4 }}
    {{- with $policy.egress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
    {{- if eq $component $sender }}
    {{- with $.Values.pacs }}
    - ports: [{port: {{ splitList ":" . | last }}}]
    {{- end }}
    {{- with $policy.senderEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
    {{- end }}
    {{- if eq $component $console }}
    {{- if $policy.consoleEgress }}
    {{- toYaml $policy.consoleEgress | nindent 4 }}
    {{- else if $.Values.console.oidc.issuer }}
    - ports: [{port: {{ (urlParse $.Values.console.oidc.issuer).host | regexFind ":[0-9]+$" | trimPrefix ":" | default 443 }}}]
    {{- end }}
    {{- end }}
{{- end }}
{{- if .Values.test.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "pillion.name" . }}-test
  labels: {{- include "pillion.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "pillion.componentSelector" (list . "test") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    {{- include "pillion.dnsEgress" . | nindent 4 }}
    - ports: [{port: {{ include "pillion.dicomPort" . }}}]
      to:
        - podSelector:
            matchLabels: {{- include "pillion.componentSelector" (list . $listener) | nindent 14 }}
{{- end }}
{{- end }}
