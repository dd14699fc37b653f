apiVersion: 1
providers:
  - name: GENET
    type: file
    options:
      path: /etc/grafana/dashboards
