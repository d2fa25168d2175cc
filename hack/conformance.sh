#!/usr/bin/env bash
# Gathers Kubernetes' end-to-end tests, and what their images are made of.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
module=$root/hack/conformance
target=$root/out/conformance
mkdir -p "$target"

echo "Building the tests; the first time takes some minutes." >&2
go -C "$module" test -c -vet=off -ldflags '-s -w' -o "$target/e2e.test" k8s.io/kubernetes/test/e2e
go -C "$module" build -ldflags '-s -w' -o "$target/" tool
ln -sfn "$(go -C "$module" list -m -f '{{.Dir}}' k8s.io/kubernetes)/test/images" "$target/sources"
