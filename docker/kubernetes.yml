# Stateless replicas and nightly training, over a Redis and an object store of your own.
# The Secret `genet` and the two images are yours to make: see docs/deployment.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: genet
spec:
  replicas: 2
  selector:
    matchLabels: { app: genet }
  template:
    metadata:
      labels: { app: genet }
    spec:
      enableServiceLinks: false # or the Service below would set GENET_PORT to a URL
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext: { runAsNonRoot: true, fsGroup: 10001 }
      containers:
        - name: service
          image: genet-serve:0.1.0
          envFrom:
            - secretRef: { name: genet }
          ports:
            - { name: http, containerPort: 8000 }
          startupProbe:
            httpGet: { path: /health/ready, port: http }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /health/ready, port: http }
          livenessProbe:
            httpGet: { path: /health/live, port: http }
            timeoutSeconds: 5
          lifecycle:
            preStop: # keep answering until the Service stops sending
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: "1", memory: 1Gi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: scratch, mountPath: /cache, subPath: cache }
            - { name: scratch, mountPath: /tmp, subPath: tmp }
      volumes:
        - { name: scratch, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: genet
spec:
  selector: { app: genet }
  ports:
    - { name: http, port: 8000, targetPort: http }
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: genet-train
spec:
  schedule: "0 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      podFailurePolicy: # status 3 is a refused version, and the same data would be refused again
        rules:
          - action: FailJob
            onExitCodes: { containerName: trainer, operator: In, values: [3] }
      template:
        spec:
          restartPolicy: Never
          enableServiceLinks: false
          automountServiceAccountToken: false
          securityContext: { runAsNonRoot: true }
          containers:
            - name: trainer
              image: genet-train:0.1.0
              command:
                - sh
                - -c
                - |
                  genet train "$DATA"
                  status=$?
                  case $status in
                  0) genet models prune --keep 5 ;;
                  3) genet models prune --keep 5; exit 3 ;;
                  *) exit $status ;;
                  esac
              envFrom:
                - secretRef: { name: genet }
              resources:
                requests: { cpu: "2", memory: 4Gi }
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: { drop: [ALL] }
