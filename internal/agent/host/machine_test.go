package host

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
)

func TestARevisionIsRefusedIfItLinksToAProgramThatIsMissing(t *testing.T) {
	kubelet := paths.BinaryPath("1.34.3", "kubelet")
	r := &revision.Revision{Pool: "workers", Files: []revision.File{{Path: "/usr/bin/kubelet", Link: kubelet}, {Path: "/etc/a", Link: "/not/yet"}}}
	must(t, newMachine(t, kubelet).Complete(t.Context(), r))
	if err := newMachine(t).Complete(t.Context(), r); err == nil || !strings.Contains(err.Error(), "does not have "+kubelet) {
		t.Errorf("got %v", err)
	}
}

func TestPrivateKeysComeFromTheMachineAlone(t *testing.T) {
	m := newMachine(t)
	r := &revision.Revision{Pool: revision.ControlPlanePool, Files: []revision.File{{Path: "/etc/kubernetes/pki/sa.key", Entry: "sa-2.key"}}}
	if err := m.Complete(t.Context(), r); err == nil || !strings.Contains(err.Error(), "does not have sa-2.key") {
		t.Errorf("got %v", err)
	}
	must(t, m.Root.PrivateKeys().Write(pki.Keys{"sa-1.key": []byte("old"), "sa-2.key": []byte("new")}))
	must(t, m.Complete(t.Context(), r))
	if got := string(r.Files[0].Content); got != "new" {
		t.Errorf("the file has %q", got)
	}
}

func TestOnlyAnInstanceAsksTheMetadataAddress(t *testing.T) {
	for cloud, want := range map[Cloud]imds.ClientEnableState{nil: imds.ClientDisabled, cloudRegistry{}: imds.ClientDefaultEnableState} {
		var options config.LoadOptions
		for _, set := range (&Machine{Cloud: cloud}).AWSOptions() {
			must(t, set(&options))
		}
		if options.EC2IMDSClientEnableState != want {
			t.Errorf("with the cloud %v, got %v", cloud, options.EC2IMDSClientEnableState)
		}
	}
}

func TestAHooksOwnVariablesWinOverThoseOfTheNode(t *testing.T) {
	r := &revision.Revision{Env: map[string]string{"HTTP_PROXY": "http://proxy", "NO_PROXY": "all"}, Files: []revision.File{
		{Path: paths.ProxyLogin, Content: []byte("HTTP_PROXY=http://ana:a=b@proxy\n")},
		{Path: "/hook/env.json", Content: []byte(`{"NO_PROXY": "it's $5"}`)},
	}}
	got, err := newMachine(t).hookEnvironment(r, revision.Hook{EnvFiles: []string{"/hook/env.json"}})
	want := []string{"HTTP_PROXY=http://ana:a=b@proxy", "NO_PROXY=it's $5", "SLIPWAY_CLUSTER=", "SLIPWAY_NODE=one", "SLIPWAY_POOL=control-plane"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q: %v", got, err)
	}
}
