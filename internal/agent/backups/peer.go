package backups

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/agent/host"
	"slipway/internal/backup"
	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/atomicfile"
)

// A copy goes from agent to agent through the API server and kubelet, so no firewall needs another port.

const describingHeader = "Slipway-Backup"

// peersOf returns the nodes that may keep a member's copies, the best first, and how many members share each.
// Workers come first, as they outlast the loss of the whole control plane.
func peersOf(member string, nodes []core.Node) (peers []string, sharing int) {
	var members, workers []string
	for _, node := range nodes {
		if node.Labels[protocol.PoolLabel] == revision.ControlPlanePool {
			members = append(members, node.Name)
		} else if node.Labels[protocol.PoolLabel] != "" {
			workers = append(workers, node.Name)
		}
	}
	slices.Sort(members)
	slices.Sort(workers)
	own := max(slices.Index(members, member), 0)
	from := func(names []string, i int) []string {
		i %= max(len(names), 1)
		return slices.Concat(names[i:], names[:i])
	}
	peers = slices.DeleteFunc(append(from(workers, own), from(members, own)...), func(name string) bool { return name == member })
	if len(workers) == 0 {
		return peers, 1
	}
	return peers, max((len(members)+len(workers)-1)/len(workers), 1)
}

// sendToPeer does nothing in a cluster of one node.
func sendToPeer(ctx context.Context, member *host.Machine, r *revision.Revision, path string) error {
	admin, err := kube.ForControlPlane()
	if err != nil {
		return err
	}
	keys, err := member.KeysForBackup(r)
	if err != nil {
		return err
	}
	key, err := keys.OrderKey(r.Keys)
	if err != nil {
		return err
	}
	nodes, err := admin.Core.Nodes().List(ctx, meta.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return err
	}
	peers, sharing := peersOf(member.Identity.Name, nodes.Items)
	if len(peers) > 0 {
		err = errors.New("no other node is Ready")
	}
	peers = slices.DeleteFunc(peers, func(name string) bool {
		return !slices.ContainsFunc(nodes.Items, func(node core.Node) bool { return node.Name == name && kubeobj.IsReady(&node) })
	})
	const mostTried = 3
	for _, peer := range peers[:min(len(peers), mostTried)] {
		dial := func(ctx context.Context) (net.Conn, error) { return admin.Tunnel(ctx, peer, protocol.BackupCopyPort) }
		if err = send(ctx, dial, protocol.SigningKey(key), protocol.BackupCopy{To: peer, Keep: r.Backup.Keep * sharing}, path); err == nil {
			return nil
		}
		err = fmt.Errorf("%s: %w", peer, err)
	}
	return err
}

func send(ctx context.Context, dial func(context.Context) (net.Conn, error), key protocol.SigningKey, described protocol.BackupCopy, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	digest := sha256.New()
	if described.Size, err = io.Copy(digest, file); err != nil {
		return err
	}
	described.Name, described.SHA256 = filepath.Base(path), hex.EncodeToString(digest.Sum(nil))
	request, _ := http.NewRequestWithContext(ctx, http.MethodPut, "http://peer/", io.NewSectionReader(file, 0, described.Size)) // The address is valid.
	header, _ := json.Marshal(key.SignCopy(described))
	request.Header.Set(describingHeader, string(header))
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }}
	answer, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode == http.StatusOK {
		return nil
	}
	cause, _ := io.ReadAll(io.LimitReader(answer.Body, 1<<10))
	return errors.New(cmp.Or(strings.TrimSpace(string(cause)), answer.Status))
}

// Receiver keeps the copies that are sent to a node. It cannot read them.
type Receiver struct {
	Node string
	Dir  backup.Dir
	// Key returns the one that verifies orders. Only the CLI and the control plane can sign for it.
	Key func() protocol.PublicKey
}

func (r Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var described protocol.BackupCopy
	_ = json.Unmarshal([]byte(request.Header.Get(describingHeader)), &described) // A damaged one does not verify.
	if !r.Key().VerifiesCopy(described) || described.To != r.Node || backup.ClusterOf(described.Name) != r.Dir.Cluster {
		http.Error(w, "the copy is not signed for this node, with this cluster's key", http.StatusForbidden)
		return
	}
	if err := r.Dir.Add(described.Name, described.Size, described.Keep, func(path string) error {
		return atomicfile.Fill(path, 0o600, func(file *os.File) error {
			digest := sha256.New()
			_, err := io.CopyN(io.MultiWriter(file, digest), request.Body, described.Size)
			if err == nil && hex.EncodeToString(digest.Sum(nil)) != described.SHA256 {
				err = errors.New("the copy was damaged on its way")
			}
			return err
		})
	}); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}
