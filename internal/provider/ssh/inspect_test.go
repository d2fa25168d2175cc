package ssh

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
)

func TestOnlyAFreeHostOrOneOfTheClustersIsTouched(t *testing.T) {
	const ours, listener = `{"cluster": "prod", "clusterUID": "one",` + "\n" + ` "name": "prod-a-1"}`, "   0: 00000000:%s 00000000:0000 %s 00000000:00000000\n"
	type files = map[string]string
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"free":                    {},
		"an unfinished enrolment": {files: files{"/var/lib/kubelet/pki/slipway-enrolment.key": ""}},
		"a node":                  {files: files{paths.Identity: ours, paths.KubeletKubeconfig: "", "/var/lib/etcd/member/wal/0.wal": ""}},
		"a member's kept data":    {files: files{etcdOwner: "one\n"}},
		"a client of an API":      {files: files{"/proc/net/tcp": fmt.Sprintf(listener, "192B", "01")}},
		"kubeadm":                 {files{paths.KubeletKubeconfig: "", "/var/lib/etcd/member/wal/0.wal": ""}, "did not make: it has /etc/kubernetes/kubelet.conf"},
		"k3s":                     {files{"/var/lib/rancher/k3s/server/token": ""}, "did not make: it has /var/lib/rancher/k3s"},
		"RKE2 beside a node":      {files{"/var/lib/rancher/rke2/agent/x": "", paths.Identity: ours}, "did not make: it has /var/lib/rancher/rke2"},
		"any kubelet's pods":      {files{"/var/lib/kubelet/pods/1/volumes/data": ""}, "did not make: it has pods in /var/lib/kubelet"},
		"an etcd that runs":       {files{"/proc/net/tcp6": fmt.Sprintf(listener, "094B", "0A")}, "has a program on port 2379"},
		"another's etcd data":     {files{"/var/lib/etcd/member/wal/0.wal": ""}, "has etcd data in /var/lib/etcd that is not this cluster's"},
		"another's kept data":     {files{etcdOwner: "two\n"}, "has etcd data"},
		"Docker":                  {files{"/var/lib/containerd/x": ""}, "has a containerd of its own"},
		"another cluster":         {files{paths.Identity: `{"cluster": "test", "clusterUID": "two", "name": "test-a-1"}`}, "it is node test-a-1 of test"},
		"a lost state":            {files{paths.Identity: strings.Replace(ours, "one", "two", 1)}, "its state is missing here"},
		"a damaged identity":      {files{paths.Identity: "{"}, "has a damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			must(t, os.MkdirAll(root+"/run/systemd/system", 0o755))
			for path, content := range c.files {
				must(t, os.MkdirAll(filepath.Dir(root+path), 0o755))
				must(t, os.WriteFile(root+path, []byte(content), 0o600))
			}
			finding, err := exec.Command("sh", "-c", findOccupant, "sh", root).Output()
			must(t, err)
			// The host is a recorded one of the control plane, which must make no difference.
			p := &Provider{cluster: provider.Cluster{Name: "prod", UID: "one"}, memory: memory{[]host{{Login: "a", Pool: revision.ControlPlanePool}}}}
			if got := p.objection("a", strings.TrimSpace(string(finding))); (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
