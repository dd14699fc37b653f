groups:
  - name: genet
    rules:
      - alert: GenetDown
        expr: up{job="genet"} == 0 or absent(up{job="genet"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The service does not answer Prometheus.

      - alert: GenetStoreDown
        expr: genet_store_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The live state cannot be read. Lists are degraded and writes are refused.

      - alert: GenetStoreLostData
        expr: increase(genet_store_recoveries_total[1h]) > 0
        labels: { severity: critical }
        annotations:
          summary: The store lost data and was refilled. Resend what came after the last archiving.

      - alert: GenetErrors
        expr: >-
          sum(rate(genet_requests_total{status=~"5.."}[5m]))
          / sum(rate(genet_requests_total[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Over 1% of requests fail.

      - alert: GenetStoreErrors
        expr: rate(genet_store_errors_total[5m]) > 0.1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Calls to the store keep failing. Redis may be full or slow.

      - alert: GenetOverloaded
        expr: rate(genet_shed_requests_total[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Requests are refused for lack of capacity. Add workers or replicas.

      - alert: GenetSlow
        expr: >-
          histogram_quantile(0.99, sum by (le, route) (
          rate(genet_request_seconds_bucket{route=~"/recommend|/sequence/next|/similar|/trending"}[5m])
          )) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 1% of lists take more than 100 ms.

      - alert: GenetModelRefused
        expr: increase(genet_model_load_failures_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: A model version could not be loaded. An older one is served.

      - alert: GenetRetrainingRefused
        expr: max(genet_newest_version_refused) == 1
        labels: { severity: warning }
        annotations:
          summary: Validation refused the newest version. Run genet models list to see why.

      - alert: GenetModelStale
        expr: genet_model_age_seconds > 3 * 86400
        labels: { severity: warning }
        annotations:
          summary: The model is over three days old. Retraining fails, or its versions are refused.

      - alert: GenetBacklog
        expr: genet_event_backlog > 2e6
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over two million events wait in the store. Run genet archive, or train more often.
