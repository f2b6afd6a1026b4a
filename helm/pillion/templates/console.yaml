{{- $name := printf "%s-console" (include "pillion.name" .) }}
{{- $protocol := ternary "https" "http" .Values.console.tls }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "pillion.labels" . | nindent 4 }}
spec:
  type: ClusterIP
  selector: {{- include "pillion.componentSelector" (list . (include "pillion.componentOf" (list . "console"))) | nindent 4 }}
  ports:
    - name: {{ $protocol }}
      appProtocol: {{ $protocol }}
      port: {{ include "pillion.httpPort" . }}
      targetPort: http
{{- $ingress := .Values.console.ingress }}
{{- if $ingress.enabled }}
{{- $host := (urlParse .Values.console.url).hostname }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  labels: {{- include "pillion.labels" . | nindent 4 }}
  {{- with $ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $host }}]
      {{- with $ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ $name }}
                port: {name: {{ $protocol }}}
{{- end }}
