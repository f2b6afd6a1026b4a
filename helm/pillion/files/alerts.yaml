# What to do about each is in docs/alerts.md.
# The chart narrows every job="pillion" to its own release. Every process reports the same gauges
# of the shared state, so those are joined by max; counters are each process's own, and are summed.
groups:
  - name: pillion
    rules:
      - alert: PillionDown
        expr: up{job="pillion"} == 0 or absent(up{job="pillion"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A Pillion process does not answer, or there is none.

      - alert: PillionCutOff
        expr: min by (namespace, job, part) (pillion_up{job="pillion"}) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Pillion cannot reach its {{ $labels.part }}.

      - alert: PillionBacklogOld
        expr: max by (namespace, job) (pillion_queue_age_seconds{job="pillion", queue="analyze"}) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A study has waited {{ $value | humanizeDuration }} for its analysis.

      - alert: PillionStudiesFailed
        expr: max by (namespace, job) (pillion_failed_studies{job="pillion"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Studies whose analysis failed: {{ $value }}."

      - alert: PillionDeadLetters
        expr: max by (namespace, job) (pillion_dead_letters{job="pillion"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Messages in pillion.dead: {{ $value }}."

      - alert: PillionWorkerRestarting
        expr: sum by (namespace, job) (increase(pillion_worker_restarts_total{job="pillion"}[30m])) > 2.5
        labels: {severity: warning}
        annotations:
          summary: Workers keep dying or hanging.

      - alert: PillionPacsSilent
        expr: sum by (namespace, job) (increase(pillion_images_total{job="pillion", status="stored"}[15m])) == 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: No image has arrived for hours.

      - alert: PillionImagesRefused
        expr: |
          sum by (namespace, job, status) (
            increase(pillion_images_total{job="pillion", status=~"error|invalid"}[15m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: Images were refused ({{ $labels.status }}).

      - alert: PillionImageChanged
        expr: sum by (namespace, job, what) (increase(pillion_changed_images_total{job="pillion"}[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: An image came again under the same UID, but changed ({{ $labels.what }}).

      - alert: PillionDestinationDown
        expr: max by (namespace, job, queue) (pillion_queue_age_seconds{job="pillion", queue=~"deliver.*"}) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Results have waited {{ $value | humanizeDuration }} in {{ $labels.queue }}.

      - alert: PillionDeliveryRefused
        expr: |
          sum by (namespace, job, destination, kind) (
            increase(pillion_deliveries_total{job="pillion", status="refused"}[1h])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: The destination {{ $labels.destination }} refused a {{ $labels.kind }}.

      - alert: PillionDiskLow
        expr: |
          min by (namespace, job) (pillion_store_free_bytes{job="pillion"}) < 5 * 2^30
          or
          min by (namespace, job) (
            predict_linear(pillion_store_free_bytes{job="pillion"}[6h], 86400) < 0
            and pillion_store_free_bytes{job="pillion"} offset 1h
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The store's disk has under 5 GiB free, or will be full within a day.

      # Of an analysis's last 6 hours: over a quarter, at least 5, and 15 points above the week before.
      - alert: PillionUnusableInputsRising
        expr: |
          (
            sum by (namespace, job, analysis) (
              increase(pillion_outcomes_total{job="pillion", analysis!="none", outcome=~"unreliable|declined"}[6h])
            ) >= 5
          )
          / sum by (namespace, job, analysis) (increase(pillion_outcomes_total{job="pillion"}[6h]))
          > 0.25
          unless
            sum by (namespace, job, analysis) (
              increase(pillion_outcomes_total{job="pillion", outcome=~"unreliable|declined"}[6h])
            )
            / sum by (namespace, job, analysis) (increase(pillion_outcomes_total{job="pillion"}[6h]))
            < 0.15 +
            sum by (namespace, job, analysis) (
              increase(pillion_outcomes_total{job="pillion", outcome=~"unreliable|declined"}[7d] offset 6h)
            )
            / sum by (namespace, job, analysis) (increase(pillion_outcomes_total{job="pillion"}[7d] offset 6h))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.analysis }} studies are unreliable or declined."
