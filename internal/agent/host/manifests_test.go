package host

import (
	"strings"
	"testing"

	"slipway/internal/node/revision"
)

func TestRepeatedFlagsKeepTheirOrder(t *testing.T) {
	settings := revision.Settings{ExtraArgs: []struct{ Name, Value string }{
		{"issuer", "z=1"}, {"issuer", ""}, {"issuer", "a"}, {"mode", "once"},
	}}
	sorted := strings.Fields("kube-apiserver --bind=x --issuer= --issuer=a --issuer=z=1 --issuer-id=b --mode=kubeadms")
	const want = "kube-apiserver --bind=x --issuer=z=1 --issuer= --issuer=a --issuer-id=b --mode=kubeadms"
	if got := strings.Join(inDeclaredOrder(sorted, settings), " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
