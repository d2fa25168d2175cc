{{- $old := lookup "v1" "Secret" .Release.Namespace "keys" }}
apiVersion: v1
kind: Secret
metadata: {name: keys}
data:
  kept: {{ dig "data" "kept" (randAlphaNum 20 | b64enc) $old }}
  fresh: {{ randAlphaNum 20 | b64enc }}
---
apiVersion: shop.test/v1
kind: Offer
metadata: {name: first}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ledger
  annotations: {helm.sh/resource-policy: keep}
{{- if .Values.banner }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: banner}
{{- end }}
---
apiVersion: v1
kind: Service
metadata: {name: shop}
spec:
  selector: {app: shop}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata:
      labels: {app: shop}
      annotations: {nonce: {{ randAlphaNum 12 | quote }}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: shop
          image: {{ .Values.image }}
          command: [sh, -c, 'echo "$GREETING" >/tmp/index.html && exec httpd -f -p 8080 -h /tmp']
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
          env:
            - {name: GREETING, value: {{ .Values.greeting | quote }}}
            - {name: LOGIN, value: {{ printf "admin:%s" .Values.password | b64enc | quote }}}
