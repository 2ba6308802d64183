# Make the secret first (docs/operations.md), set the image and the brokers here, then: kubectl apply -k .
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [workers.yaml, network.yaml]
images:
  - {name: geosim, newName: registry.example.com/geosim, newTag: 0.1.0}
configMapGenerator:
  - name: geosim
    literals:
      - GEOSIM_BROKER=kafka.example.com:9093
      - GEOSIM_TLS=true
      - GEOSIM_SASL_MECHANISM=SCRAM-SHA-512
      - GEOSIM_SASL_USERNAME=geosim
      - GEOSIM_SASL_PASSWORD_FILE=/secrets/sasl-password
      - GEOSIM_REPLICATION_FACTOR=3
      - GEOSIM_PARTITIONS=24
