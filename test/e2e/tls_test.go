//go:build e2e

package e2e

import (
	"testing"

	"k8s.io/client-go/util/cert"
)

// selfSigned returns a serving certificate, followed by its new CA, and its key.
func selfSigned(t *testing.T, host string) (certPEM, keyPEM string) {
	t.Helper()
	certificate, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	check(t, err)
	return string(certificate), string(key)
}
