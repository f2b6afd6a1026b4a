{{- if .Values.autoscaling.enabled }}
{{- $name := printf "%s-worker" (include "pillion.name" .) }}
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: {{ $name }}
  labels: {{- include "pillion.labels" . | nindent 4 }}
spec:
  secretTargetRef:
    - parameter: host
      name: {{ quote .Values.broker.existingSecret }}
      key: {{ quote .Values.autoscaling.managementKey }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $name }}
  labels: {{- include "pillion.labels" . | nindent 4 }}
spec:
  scaleTargetRef:
    name: {{ $name }}
  minReplicaCount: {{ .Values.autoscaling.minReplicas }}
  maxReplicaCount: {{ .Values.autoscaling.maxReplicas }}
  pollingInterval: 10
  cooldownPeriod: {{ .Values.autoscaling.scaleDownSeconds }}
  advanced:
    horizontalPodAutoscalerConfig:
      name: {{ $name }}
      behavior:
        scaleDown:
          stabilizationWindowSeconds: {{ .Values.autoscaling.scaleDownSeconds }}
  triggers:
    - type: rabbitmq
      authenticationRef:
        name: {{ $name }}
      metadata:
        {{- /* Over AMQP a running job is not counted, and a busy worker looks idle. */}}
        protocol: http
        excludeUnacknowledged: "false"
        queueName: pillion.analyze
        mode: QueueLength
        value: {{ quote .Values.autoscaling.jobsPerWorker }}
    {{- if and .Values.settings.learning (not .Values.autoscaling.minReplicas) }}
    {{- /* A review's training case needs an analyzer. It wakes one pod, but is worth no more GPUs. */}}
    - type: rabbitmq
      authenticationRef:
        name: {{ $name }}
      metadata:
        protocol: http
        excludeUnacknowledged: "false"
        queueName: pillion.learn
        mode: QueueLength
        value: "1000000"
    {{- end }}
{{- end }}
