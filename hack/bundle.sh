#!/usr/bin/env bash
# Makes the bundle of one Kubernetes minor: from packages if micromamba is
# there, and else from upstream. With "core", it may lack what only some
# clusters need. It does nothing if the bundle is up to date.
set -euo pipefail

minor=$1
bundle=$2
parts=${3:-all}
root=$(cd "$(dirname "$0")/.." && pwd)
stamp=$({
	cat "$root"/hack/{binaries.sh,{programs,platform,etcd-3.5,etcd-3.7}/go.sum,programs/coredns/main.go} "$root"/internal/{node/versions/*,artifact/{frombinaries,recipe}}.go
	grep -h -A1 'artifact.Recipe{Image\|Version *=' "$root"/internal/config/builtin/*.go
} | cksum)
stamp="$minor $stamp"

case $(cat "$bundle/.stamp" 2>/dev/null) in "$stamp all" | "$stamp $parts") exit 0 ;; esac
rm -rf "$bundle"

if command -v micromamba >/dev/null; then
	"$root/hack/binaries.sh" "$minor" "$root/out/binaries/$minor" "$parts"
	"$root/bin/slipway" bundle create --from-binaries "$root/out/binaries/$minor" --out "$bundle"
else
	extras='{authentication: {aws: {}}, platform: {storage: {}, metrics: {}, networkPolicy: {}, loadBalancer: {}}}'
	[ "$parts" = all ] || extras='{}'
	env -u SLIPWAY_BUNDLE "$root/bin/slipway" bundle create --out "$bundle" -f - <<-SPEC
		apiVersion: slipway/v1
		kind: Cluster
		metadata: {name: bundle}
		spec:
		  kubernetes: {version: "$minor"}
		  <<: $extras
		  node:
		    hooks: [{name: something-to-run, container: {image: "busybox:stable"}}]
	SPEC
fi
echo "$stamp $parts" >"$bundle/.stamp"
