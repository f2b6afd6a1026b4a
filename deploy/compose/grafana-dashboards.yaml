apiVersion: 1
providers:
  - name: pillion
    type: file
    options:
      path: /etc/grafana/dashboards
