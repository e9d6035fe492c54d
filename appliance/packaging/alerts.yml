# Prometheus alerting rules for placer's /metrics. They assume that the scrape job is named placer.
groups:
  - name: placer
    rules:
      - alert: PlacerDown
        expr: up{job="placer"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "placer on {{ $labels.instance }} does not answer"
          description: "While it is down, the source's archive keeps every log."
      - alert: PlacerCheckFails
        expr: placer_health > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "placer status --check is not OK on {{ $labels.instance }}"
          description: "Something may not be carried. placer status gives each problem and its remedy."
      - alert: PlacerStageStuck
        expr: placer_stage_state{state=~"waiting|failed|lost"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.stage }} {{ $labels.name }} is {{ $labels.state }}"
          description: "placer status gives the cause and its remedy."
      - alert: PlacerLogMissing
        expr: placer_missing_log_ranges > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Capture waits for a missing or damaged log"
          description: "placer status names it. Put the right file in the source's archive."
      - alert: PlacerLagging
        expr: placer_stage_lag_seconds{stage!="subscriber"} - (placer_stage_delay_seconds or placer_stage_lag_seconds * 0) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stage }} {{ $labels.name }} is {{ $value | humanizeDuration }} behind"
          description: "placer top names the bottleneck."
      - alert: PlacerErrorsQueued
        expr: placer_stage_queued_errors > 0
        labels: {severity: warning}
        annotations:
          summary: "Apply {{ $labels.name }} has transactions in its error queue"
          description: "See placer errors list {{ $labels.name }}."
      - alert: PlacerDiskLow
        expr: placer_disk_free_bytes < 2 * placer_disk_min_free_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The home on {{ $labels.instance }} is short of disk"
          description: "placer retention show says what holds the space."
