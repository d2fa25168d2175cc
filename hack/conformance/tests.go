//go:build tools

// Package conformance pins upstream's end-to-end tests, and the programs of their images.
package conformance

import _ "k8s.io/kubernetes/test/e2e"
