global:
  scrape_interval: 15s
rule_files: [/etc/prometheus/alerts.yaml]
scrape_configs:
  - job_name: pillion
    static_configs:
      - targets: ["listener:8112", "worker:8112", "sender:8112", "console:8112"]
