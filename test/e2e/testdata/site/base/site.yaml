apiVersion: apps/v1
kind: Deployment
metadata: {name: site}
spec:
  selector: {matchLabels: {app: site}}
  template:
    metadata: {labels: {app: site}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: site
          image: busybox:stable
          command: [sh, -c, 'test "$text" != broken && exec sleep 99999']
          envFrom: [{configMapRef: {name: page}}]
