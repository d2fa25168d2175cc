package backups

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/backup"
	"slipway/internal/node/protocol"
)

func TestEachMemberHasItsOwnPeerAndAWorkerFirst(t *testing.T) {
	for _, c := range []struct{ member, nodes, want string }{
		{"m1", "m1", "[] 1"},
		{"m1", "w2 w1 m1", "[w1 w2] 1"},
		{"m3", "m1 m2 m3", "[m1 m2] 1"},
		{"m2", "m1 m2 m3 w1 w2", "[w2 w1 m3 m1] 2"},
		{"m3", "m1 m2 m3 w1 x1", "[w1 m1 m2] 3"},
	} {
		var nodes []core.Node
		for name := range strings.FieldsSeq(c.nodes) {
			pool := map[byte]string{'m': "control-plane", 'w': "workers"}[name[0]]
			nodes = append(nodes, core.Node{ObjectMeta: meta.ObjectMeta{Name: name, Labels: map[string]string{protocol.PoolLabel: pool}}})
		}
		if got := fmt.Sprint(peersOf(c.member, nodes)); got != c.want {
			t.Errorf("%s among %s: got %s, want %s", c.member, c.nodes, got, c.want)
		}
	}
}

func TestANodeKeepsOnlyCopiesThatAreSignedForIt(t *testing.T) {
	newKey := func(seed byte) protocol.SigningKey {
		return protocol.SigningKey(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize)))
	}
	ours, dir := newKey(1), backup.Dir{Path: t.TempDir(), Cluster: "prod"}
	server := httptest.NewServer(Receiver{Node: "w1", Dir: dir, Key: ours.Public})
	defer server.Close()
	dial := func(context.Context) (net.Conn, error) { return net.Dial("tcp", server.Listener.Addr().String()) }
	const first, second = "20300101T000000Z-prod.slipway-backup", "20300102T000000Z-prod.slipway-backup"
	for _, c := range []struct {
		key              protocol.SigningKey
		to, name, stored string
	}{
		{ours, "w1", first, first},
		{newKey(2), "w1", second, first},
		{ours, "w2", second, first},
		{ours, "w1", "passwd", first},
		{ours, "w1", second, second},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		if err := os.WriteFile(path, []byte(c.name), 0o600); err != nil {
			t.Fatal(err)
		}
		err := send(t.Context(), dial, c.key, protocol.BackupCopy{To: c.to, Keep: 1}, path)
		content, _ := os.ReadFile(filepath.Join(dir.Path, c.stored))
		if (err == nil) != (c.name == c.stored) || !slices.Equal(dir.Names(), []string{c.stored}) || string(content) != c.stored {
			t.Errorf("%s to %s: the node has %v: %v", c.name, c.to, dir.Names(), err)
		}
	}
}
