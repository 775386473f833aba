# The six services' probes and metrics. A replica that waits for a server is alive but not ready: a restart cures nothing.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9420"
    spec:
      containers:
        - name: kgstream
          env:
            - {name: KGSTREAM_HEALTH_HOST, value: 0.0.0.0}
            - {name: KGSTREAM_HEALTH_PORT, value: "9420"}
          ports:
            - {name: health, containerPort: 9420}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
