apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: geosim
spec:
  serviceName: geosim-workers
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: geosim}
  template:
    metadata:
      labels: {app.kubernetes.io/name: geosim}
    spec:
      # A service's variables, such as GEOSIM_WEB_PORT, would be read as options.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: geosim}
      containers:
        - name: worker
          image: geosim
          args: [worker]
          envFrom:
            - configMapRef: {name: geosim}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - {name: GEOSIM_ADVERTISE, value: "$(POD_IP):6066"}
            - {name: GEOSIM_SECRET_FILE, value: /secrets/secret}
            - {name: GEOSIM_TOKEN_FILE, value: /secrets/token}
            - {name: GEOSIM_READ_TOKEN_FILE, value: /secrets/read-token}
          ports:
            - {name: web, containerPort: 6066}
          # The views start once the control topic is read. A long recovery fails only the readiness probe.
          startupProbe:
            httpGet: {path: /healthz, port: web}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: web}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: web}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: secrets
          secret: {secretName: geosim, defaultMode: 288}  # 0440
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: geosim
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: geosim}
