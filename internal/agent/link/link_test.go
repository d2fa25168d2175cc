package link

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"slipway/internal/kube"
	"slipway/internal/node/protocol"
)

// patchedNodes is an API that keeps the Node that each write leaves, for a watch to tell later.
type patchedNodes struct {
	written []*core.Node
	err     error
}

func (p *patchedNodes) RoundTrip(request *http.Request) (*http.Response, error) {
	node := &core.Node{}
	p.written = append(p.written, node)
	answer := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(strings.NewReader(`{"apiVersion": "v1", "kind": "Node"}`))}
	return answer, errors.Join(json.NewDecoder(request.Body).Decode(node), p.err)
}

func newKey(seed byte) protocol.SigningKey {
	return protocol.SigningKey(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize)))
}

func TestAReportIsWrittenAgainOnlyIfTheNodeMayLackIt(t *testing.T) {
	nodes := &patchedNodes{}
	client, err := kube.New(&rest.Config{Transport: nodes})
	if err != nil {
		t.Fatal(err)
	}
	link := New(client, "a", "workers", nil, newKey(3))
	expect := func(when string, writes int) {
		t.Helper()
		_ = link.send(t.Context())
		if len(nodes.written) != writes {
			t.Fatalf("%s: %d writes, want %d", when, len(nodes.written), writes)
		}
	}
	link.see(&core.Node{}, true)
	link.Publish(protocol.Report{Sequence: 1, Phase: protocol.Working})
	expect("the first report", 1)
	link.Publish(protocol.Report{Sequence: 1, Phase: protocol.Done})
	expect("the second report", 2)
	link.see(nodes.written[0], false)
	expect("the watch is behind", 2)
	link.see(nodes.written[1], false)
	expect("the watch has caught up", 2)
	link.see(&core.Node{}, false)
	expect("somebody removed it", 3)
	nodes.err = errors.New("refused")
	link.see(&core.Node{}, true)
	expect("a new listing lacks it", 4)
	expect("the write failed", 5)
}

func TestOnlyAnOrderThatIsSignedForThisNodeArrives(t *testing.T) {
	ours, order := newKey(1), protocol.Order{Sequence: 7, Revision: "r", Limit: protocol.Limit{Stops: true}}
	unlimited := ours.SignOrder("a", order)
	unlimited[protocol.OrderAnnotation] = `{"sequence":7,"revision":"r"}`
	for name, c := range map[string]struct {
		key         protocol.PublicKey
		annotations map[string]string
		want        int64
	}{
		"signed":                 {ours.Public(), ours.SignOrder("a", order), 7},
		"not signed":             {ours.Public(), map[string]string{protocol.OrderAnnotation: `{"sequence":9223372036854775807}`}, 0},
		"with its limit removed": {ours.Public(), unlimited, 0},
		"of another node":        {ours.Public(), ours.SignOrder("b", order), 0},
		"of another cluster":     {ours.Public(), newKey(2).SignOrder("a", order), 0},
		"on a node with no key":  {nil, ours.SignOrder("a", order), 0},
	} {
		link := New(nil, "a", "workers", func() protocol.PublicKey { return c.key }, ours)
		link.see(&core.Node{ObjectMeta: meta.ObjectMeta{Annotations: c.annotations}}, true)
		if got := link.Order().Sequence; got != c.want {
			t.Errorf("%s: got the sequence %d, want %d", name, got, c.want)
		}
	}
}
