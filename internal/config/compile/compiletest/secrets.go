package compiletest

import (
	"encoding/base64"
	"slices"
	"strings"
)

// marker is repeated in each secret, so that base64 meets it at every offset.
const marker = "SECRETMARKER"

// SecretsEverywhere returns a text for Compile that has a secret wherever one
// can stand. Each version has other values.
func SecretsEverywhere(version string) string {
	value := strings.Repeat(marker+"-", 3) + version
	return strings.NewReplacer("VALUE", value, "ENCODED", base64.StdEncoding.EncodeToString([]byte(value))).Replace(`
  registry: {url: r.test, credentials: {secret: {name: a, key: LOGIN}}}
  addons: [{name: a, manifests: [addon.yaml]}]
  controlPlane: {apiServer: {files: [{name: tokens, flag: token-auth-file, from: {secretFile: script}}]}}
  node:
    files: [{path: /etc/token, from: {secret: {name: a, key: LOGIN}}, restart: [a.service]}]
    units: [{name: a.service, enable: true, from: {secretFile: unit}, dropIns: [{name: a.conf, from: {secretFile: unit}}]}]
    hooks: [{name: a, from: {secretFile: script}, envFrom: [{secret: {name: a}}]}]
    userData: [{name: a, from: {secretFile: script}}, {name: b, content: '#!/bin/true'}]
---
{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {LOGIN: 'ana:VALUE'}}
-- script --
#!/bin/echo VALUE
-- unit --
[Service]
Environment=A=VALUE
-- addon.yaml --
apiVersion: v1
kind: Secret
metadata:
  name: b
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"data": {"a": "ENCODED"}}'}
data: {a: ENCODED}
stringData: {b: VALUE}
`)
}

// Leaks reports whether text holds one of those secrets, plain or in base64.
func Leaks(text string) bool {
	return slices.ContainsFunc([]string{marker, base64.StdEncoding.EncodeToString([]byte(marker))}, func(form string) bool { return strings.Contains(text, form) })
}
