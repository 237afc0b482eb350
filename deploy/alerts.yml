# Example Prometheus alerts. The thresholds are starting points: fit them to your traffic.
#
# They expect a scrape job named `hookgate`, with a key that has the scope `metrics`:
#
#   rule_files: [alerts.yml]
#   scrape_configs:
#     - job_name: hookgate
#       authorization: { credentials_file: hookgate.key }
#       static_configs: [{ targets: ["127.0.0.1:8780"] }]
#
# Each node counts its own traffic, so counters are summed. Gauges that are read from the store are
# the same on every node, so the largest is taken.

groups:
  - name: hookgate
    rules:
      - alert: HookgateDown
        expr: up{job="hookgate"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: The process is down or unreachable, or the scrape's key was revoked.

      - alert: HookgateStoreDown
        expr: hookgate_store_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot use its store"
          description: Publishers and providers get 503. Check the disk's free space, or PostgreSQL.

      - alert: HookgateStoreDamaged
        expr: hookgate_store_damaged == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has met corrupt data in its store"
          description: Some requests and deliveries fail until a backup is restored. See docs/backups.md.

      - alert: HookgateSlowCommits
        expr: |
          histogram_quantile(0.99, sum by (job, instance, le) (rate(hookgate_commit_duration_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The slowest commits on {{ $labels.instance }} take {{ $value | humanizeDuration }}"
          description: Every publish and inbound event waits for a commit. Check the disk, or PostgreSQL's load.

      - alert: HookgateDeliveriesOverdue
        expr: max by (job) (hookgate_oldest_due_delivery_age_seconds) > 900
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A delivery has been due for {{ $value | humanizeDuration }}"
          description: An endpoint is paused, failing or held back by its limits, or the nodes cannot keep up.

      - alert: HookgateOutboxStalled
        expr: max by (job) (hookgate_outbox_age_seconds) > 60
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "A message has been in the outbox for {{ $value | humanizeDuration }}"
          description: Committed messages are not becoming deliveries. The nodes' logs say why.

      - alert: HookgateBacklogGrowing
        expr: |
          max by (job) (hookgate_backlog_deliveries) > 10000
            and max by (job) (deriv(hookgate_backlog_deliveries[15m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanize }} deliveries are pending, and rising"
          description: The console's overview lists the endpoints that need attention.

      - alert: HookgateAttemptsFailing
        expr: |
          sum by (job) (rate(hookgate_attempts_total{outcome!="succeeded"}[10m]))
            / (sum by (job) (rate(hookgate_attempts_total[10m])) > 0.1) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of attempts fail"
          description: If many endpoints fail at once, check DNS, the egress proxy and the firewall.

      - alert: HookgateEndpointsFailing
        expr: max by (job) (hookgate_failing_endpoints) > 0
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "Endpoints whose breaker is open: {{ $value }}"
          description: Their deliveries wait. After five days without a success they are deactivated.

      - alert: HookgateSourcesFailing
        expr: max by (job) (hookgate_failing_sources) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Sources that refuse every request: {{ $value }}"
          description: The overview says why. Mend the secret, and then recover what was refused.

      - alert: HookgateOrderingKeysHeld
        expr: max by (job) (hookgate_held_endpoints) > 0
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "Endpoints with an ordering key that a scheduled delivery holds: {{ $value }}"
          description: The overview names that delivery. Cancel it if its deliver_at is a mistake.

      - alert: HookgateNewDeadLetters
        expr: |
          sum by (job) (increase(hookgate_attempts_total{outcome="dead"}[1h])) > 0
            and max by (job) (hookgate_dead_letters) > 0
        labels: { severity: warning }
        annotations:
          summary: Deliveries were given up on in the last hour
          description: Fix the cause, then replay them from the console's Dead letters page.

      - alert: HookgateRequestsRejected
        expr: sum by (job, code) (increase(hookgate_rejections_total[15m])) > 10
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Sources are refusing requests: {{ $labels.code }}"
          description: A provider's secret may have changed. Each source's page gives the reasons.
