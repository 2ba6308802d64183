# For people and clients: any ready worker answers for the cluster.
apiVersion: v1
kind: Service
metadata:
  name: geosim
spec:
  selector: {app.kubernetes.io/name: geosim}
  ports:
    - {name: web, port: 6066, targetPort: web}
---
# For Prometheus: every worker, ready or not.
apiVersion: v1
kind: Service
metadata:
  name: geosim-workers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: geosim}
  ports:
    - {name: web, port: 6066, targetPort: web}
---
# The views are plain HTTP, so only workers and pods labelled geosim-client=true may reach them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: geosim
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: geosim}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: geosim}
        - namespaceSelector: {}
          podSelector:
            matchLabels: {geosim-client: "true"}
      ports:
        - {port: 6066}
