# The six services. patches/ adds what they share, and KEDA sets their replicas.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: splitter
  labels: {app.kubernetes.io/component: service}
spec:
  selector:
    matchLabels: {app: splitter}
  template:
    metadata:
      labels: {app: splitter}
    spec:
      containers:
        - name: kgstream
          args: [run, splitter]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pass1
  labels: {app.kubernetes.io/component: service}
spec:
  selector:
    matchLabels: {app: pass1}
  template:
    metadata:
      labels: {app: pass1}
    spec:
      containers:
        - name: kgstream
          args: [run, pass1]
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 3Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: filter
  labels: {app.kubernetes.io/component: service}
spec:
  selector:
    matchLabels: {app: filter}
  template:
    metadata:
      labels: {app: filter}
    spec:
      containers:
        - name: kgstream
          args: [run, filter]
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pass2
  labels: {app.kubernetes.io/component: service}
spec:
  selector:
    matchLabels: {app: pass2}
  template:
    metadata:
      labels: {app: pass2}
    spec:
      containers:
        - name: kgstream
          args: [run, pass2]
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 3Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: aggregator
  labels: {app.kubernetes.io/component: service}
spec:
  selector:
    matchLabels: {app: aggregator}
  template:
    metadata:
      labels: {app: aggregator}
    spec:
      containers:
        - name: kgstream
          args: [run, aggregator]
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: finalizer
  labels: {app.kubernetes.io/component: service}
spec:
  selector:
    matchLabels: {app: finalizer}
  template:
    metadata:
      labels: {app: finalizer}
    spec:
      containers:
        - name: kgstream
          args: [run, finalizer]
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
