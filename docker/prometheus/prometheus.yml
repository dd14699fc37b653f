global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: genet
    authorization:
      credentials_file: /keys/api_key
    static_configs:
      - targets: ["service:8000"]
