{{- if .Values.test.enabled }}
{{- $name := include "pillion.name" . }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace (printf "%s-test" $name) | dig "data" "ae-title" "" | b64dec }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-test
  labels: {{- include "pillion.labels" . | nindent 4 }}
data:
  ae-title: {{ coalesce .Values.test.aeTitle $kept (randAlphaNum 16) | b64enc | quote }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ $name }}-test
  labels: {{- include "pillion.componentSelector" (list . "test") | nindent 4 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "pillion.pod" . | nindent 2 }}
  serviceAccountName: {{ $name }}
  restartPolicy: Never
  {{- with pick .Values.sender "nodeSelector" "tolerations" }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  containers:
    - {{- include "pillion.container" (list . (ternary "gateway" "worker" (eq .Values.mode "cluster"))) | nindent 6 }}
      args:
        - echo
        - {{ printf "%s@%s-dicom.%s.svc:%d" (include "pillion.aeTitle" .) $name .Release.Namespace (int .Values.service.port) | quote }}
        {{- if .Values.tls.listener }}
        - --tls
        {{- end }}
      env:
        - name: PILLION_AE_TITLE
          {{- include "pillion.testTitle" . | nindent 10 }}
        {{- if .Values.tls.listener }}
        {{- range $setting, $path := include "pillion.tlsFiles" . | fromYaml }}
        - {name: PILLION_{{ upper $setting }}, value: {{ $path }}}
        {{- end }}
        {{- end }}
      resources: {{- include "pillion.hookResources" . | nindent 8 }}
      volumeMounts: {{- include "pillion.mounts" . | nindent 8 }}
  volumes: {{- include "pillion.volumes" . | nindent 4 }}
{{- end }}
