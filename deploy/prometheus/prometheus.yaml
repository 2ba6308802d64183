# Scrapes every worker of deploy/kubernetes. Elsewhere, list the workers under static_configs.
global:
  scrape_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: geosim
    authorization: {credentials_file: read-token}
    dns_sd_configs:
      - {names: [geosim-workers.default.svc.cluster.local], type: A, port: 6066}
