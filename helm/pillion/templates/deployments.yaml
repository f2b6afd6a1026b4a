{{- $name := include "pillion.name" . }}
{{- range $component, $roles := include "pillion.components" . | fromYaml }}
{{- $single := eq $component "server" }}
{{- $listens := or $single (eq $component "listener") }}
{{- $analyzes := or $single (eq $component "worker") }}
{{- $hasConsole := or $single (eq $component "console") }}
{{- $console := $.Values.console }}
{{- $oidc := and $hasConsole $console.oidc.issuer }}
{{- $scheme := ternary "HTTPS" "HTTP" (and $hasConsole $console.tls) }}
{{- $own := get $.Values (ternary "worker" $component $single) }}
{{- $placement := pick $own "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" "runtimeClassName" }}
{{- if eq $component "console" }}
  {{- range $field, $value := pick $.Values.sender "nodeSelector" "tolerations" }}
    {{- $_ := set $placement $field (dig $field $value $placement) }}
  {{- end }}
{{- end }}
{{- $selector := include "pillion.componentSelector" (list $ $component) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $component }}
  labels: {{- include "pillion.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $component }}
spec:
  {{- if not (and $analyzes $.Values.autoscaling.enabled) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    {{- if $single }}
    type: Recreate
    {{- else if $analyzes }}
    {{- /* There may be no GPU for one more pod, and studies can wait in the queue. */}}
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- include "pillion.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $component }}
      annotations:
        checksum/config: {{ print (include "pillion.config" $) $.Values.test.aeTitle | sha256sum }}
        {{- with $own.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "pillion.pod" $ | nindent 6 }}
      serviceAccountName: {{ $name }}
      {{- if $analyzes }}
      terminationGracePeriodSeconds: {{ $.Values.settings.analysis_seconds | default 300 | float64 | ceil | add 60 }}
      {{- else if or $listens $hasConsole }}
      terminationGracePeriodSeconds: {{ add $own.drainSeconds 30 }}
      {{- else }}
      terminationGracePeriodSeconds: 120
      {{- end }}
      {{- with $placement }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      {{- if not (or $analyzes (hasKey $own "topologySpreadConstraints")) }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $selector | nindent 14 }}
      {{- end }}
      containers:
        - {{- include "pillion.container" (list $ (ternary "worker" "gateway" $analyzes)) | nindent 10 }}
          args: [serve{{ range $roles }}, --role, {{ . }}{{ end }}]
          env:
            {{- /* A variable and not a flag, so that `kubectl exec ... pillion status` has it too. */}}
            - {name: PILLION_CONFIG, value: /etc/pillion/config/pillion.yaml}
            - {name: HOME, value: /home/pillion}
            {{- if $listens }}
            {{- $senders := $.Values.allowedSenders }}
            {{- if $.Values.test.enabled }}
            {{- $senders = concat $senders (list "$(TEST_AE_TITLE)@0.0.0.0/0" "$(TEST_AE_TITLE)@::/0") }}
            - name: TEST_AE_TITLE
              {{- include "pillion.testTitle" $ | nindent 14 }}
            {{- end }}
            - {name: PILLION_ALLOWED_SENDERS, value: {{ join "," $senders | quote }}}
            - {name: PILLION_HOST, value: {{ quote $.Values.bindAddress }}}
            {{- end }}
            {{- if $hasConsole }}
            {{- /* Even if empty: uvicorn would believe loopback, and so any port-forward. */}}
            - {name: FORWARDED_ALLOW_IPS, value: {{ join "," $console.trustedProxies | quote }}}
            {{- with $console.url }}
            - {name: PILLION_CONSOLE_URL, value: {{ quote . }}}
            {{- end }}
            {{- if $console.tls }}
            - {name: PILLION_HTTP_TLS, value: "true"}
            {{- end }}
            {{- end }}
            {{- if $oidc }}
            - {name: PILLION_OIDC, value: {{ include "pillion.oidc" $console.oidc | quote }}}
            {{- end }}
            {{- range $part := ternary (list "database") (list "broker" "database") (eq $component "console") }}
            {{- if (get $.Values $part).existingSecret }}
            - name: PILLION_{{ upper $part }}
              {{- include "pillion.secretValue" (get $.Values $part) | nindent 14 }}
            {{- end }}
            {{- end }}
            {{- with $.Values.s3.region }}
            - {name: AWS_DEFAULT_REGION, value: {{ quote . }}}
            {{- end }}
            {{- if $analyzes }}
            {{- /* PyTorch would start a thread for every core of the node. */}}
            {{- $cpu := ternary "limits" "requests" (dig "limits" "cpu" "" $own.resources | empty | not) }}
            - name: OMP_NUM_THREADS
              valueFrom:
                resourceFieldRef: {resource: {{ $cpu }}.cpu, divisor: "1"}
            {{- end }}
            {{- with $.Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with $.Values.s3.existingSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          ports:
            - {name: http, containerPort: {{ include "pillion.httpPort" $ }}}
            {{- if $listens }}
            - {name: dicom, containerPort: {{ include "pillion.dicomPort" $ }}}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if $own.drainSeconds }}
          lifecycle:
            preStop:
              exec:
                command: [sleep, {{ quote $own.drainSeconds }}]
          {{- end }}
          resources: {{- toYaml $own.resources | nindent 12 }}
          volumeMounts:
            {{- include "pillion.mounts" $ | nindent 12 }}
            - {name: home, mountPath: /home/pillion}
            - {name: config, mountPath: /etc/pillion/config, readOnly: true}
            {{- if $single }}
            - {name: data, mountPath: /var/lib/pillion}
            {{- end }}
            {{- if $oidc }}
            - {name: oidc, mountPath: /etc/pillion/oidc, readOnly: true}
            {{- end }}
            {{- with $.Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- include "pillion.volumes" $ | nindent 8 }}
        - {name: home, emptyDir: {}}
        - name: config
          configMap: {name: {{ $name }}}
        {{- if $single }}
        - name: data
          persistentVolumeClaim: {claimName: {{ $.Values.persistence.existingClaim | default $name | quote }}}
        {{- end }}
        {{- if $oidc }}
        - name: oidc
          secret:
            secretName: {{ quote $console.oidc.existingSecret }}
            items: [{key: {{ quote $console.oidc.key }}, path: client-secret}]
            defaultMode: 288
        {{- end }}
        {{- with $.Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
