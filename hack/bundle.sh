#!/usr/bin/env bash
# Makes the bundle of one Kubernetes minor: from packages if micromamba is
# there, and else from upstream. It does nothing if the bundle is up to date.
set -euo pipefail

minor=$1
bundle=$2
root=$(cd "$(dirname "$0")/.." && pwd)
stamp=$(cat "$root"/hack/{binaries.sh,programs/go.sum,programs/coredns/main.go} "$root"/internal/{node/versions/*,artifact/frombinaries}.go | cksum)
stamp="$minor $stamp"

if [ "$(cat "$bundle/.stamp" 2>/dev/null)" = "$stamp" ]; then exit 0; fi
rm -rf "$bundle"

if command -v micromamba >/dev/null; then
	"$root/hack/binaries.sh" "$minor" "$root/out/binaries/$minor"
	"$root/bin/slipway" bundle create --from-binaries "$root/out/binaries/$minor" --out "$bundle"
else
	env -u SLIPWAY_BUNDLE "$root/bin/slipway" bundle create --out "$bundle" -f - <<-SPEC
		apiVersion: slipway/v1
		kind: Cluster
		metadata: {name: bundle}
		spec:
		  kubernetes: {version: "$minor"}
		  authentication: {aws: {}}
		  node:
		    hooks: [{name: something-to-run, container: {image: "busybox:stable"}}]
	SPEC
fi
echo "$stamp" >"$bundle/.stamp"
