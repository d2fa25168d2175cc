{{- define "job" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .name }}
  annotations: {helm.sh/hook: {{ .when | quote }}, helm.sh/hook-weight: {{ .weight | quote }}, helm.sh/hook-delete-policy: {{ .policy | quote }}}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: hook, image: {{ .image }}, command: [sh, -c, {{ .script | quote }}]}
{{- end }}
{{- $job := dict "image" .Values.image "weight" 0 "policy" "before-hook-creation" }}
{{ include "job" (merge (dict "name" "a-second" "when" "pre-install" "weight" 2 "script" "true") $job) }}
{{ include "job" (merge (dict "name" "b-first" "when" "pre-install" "weight" -1 "script" "sleep 2") $job) }}
{{ include "job" (merge (dict "name" "migrate" "when" "pre-upgrade" "script" (printf "echo migrating with %s; exit %v" .Values.password .Values.migration)) $job) }}
{{ include "job" (merge (dict "name" "visit" "when" "post-install,post-upgrade" "policy" "hook-succeeded" "script" "until timeout 2 wget -qO- http://shop; do sleep 1; done") $job) }}
{{ include "job" (merge (dict "name" "never" "when" "pre-delete,test" "script" "exit 1") $job) }}
