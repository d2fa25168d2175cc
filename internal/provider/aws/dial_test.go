package aws

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/provider"
)

// trailToNodeAndAPI runs two commands on the first machine, which share a connection, and then dials the API.
func (r *rig) trailToNodeAndAPI(fields string) []string {
	r.t.Helper()
	p, _ := r.open(fields)
	listed, _ := r.list(p)
	for range 2 {
		must(r.t, p.Run(r.t.Context(), listed[0], provider.Command{Args: []string{"true"}}))
	}
	conn, err := p.DialAPI(r.t.Context())
	must(r.t, err)
	conn.Close()
	return r.trail
}

func TestTheWayToANode(t *testing.T) {
	const pools = "pools: [{name: a}]"
	for _, c := range []struct {
		name, fields, publicAddress string
		node, api                   []string
	}{
		{"aws", onAWS + pools, "", []string{"dial api.elb.test:22", "jump 10.40.0.1:22"}, []string{"jump 10.40.0.2:22", "jump 127.0.0.1:7445"}},
		{"private", onAWS + pools + "\n  controlPlane: {endpoint: {internal: true}}", "", []string{"dial 10.40.0.1:22"}, []string{"dial 10.40.0.2:22", "jump 127.0.0.1:7445"}},
		{"eks", onEKS + pools, "", []string{"tunnel ip-10-40-0-1.internal:22"}, []string{"dial api.eks.test:443"}},
		{"a public address", onEKS + pools, "192.0.2.1", []string{"dial 192.0.2.1:22"}, []string{"dial api.eks.test:443"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			r.apply(c.fields)
			r.instances[0].PublicIpAddress = &c.publicAddress
			expect(t, r.trailToNodeAndAPI(c.fields), append(c.node, c.api...))
		})
	}
}

// behindBastion returns a provider's field whose bastion is the rig's server, known by the given key.
func (r *rig) behindBastion(provider string, known ssh.PublicKey) string {
	r.t.Helper()
	r.t.Setenv("SSH_AUTH_SOCK", "")
	identity, hosts := filepath.Join(r.t.TempDir(), "id"), filepath.Join(r.t.TempDir(), "known_hosts")
	key, err := ssh.MarshalPrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), "")
	must(r.t, err)
	must(r.t, os.WriteFile(identity, pem.EncodeToMemory(key), 0o600))
	must(r.t, os.WriteFile(hosts, []byte(knownhosts.Line([]string{r.sshd}, known)+"\n"), 0o600))
	return fmt.Sprintf("provider: {%s: {region: eu-west-1, bastion: {host: 'admin@%s', identityFile: %q, knownHostsFile: %q}}}\n  ", provider, r.sshd, identity, hosts)
}

func TestABastionIsTheOnlyWayIn(t *testing.T) {
	for name, api := range map[string][]string{"aws": {"jump 10.40.0.2:22", "jump 127.0.0.1:7445"}, "eks": {"jump api.eks.test:443"}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			fields := r.behindBastion(name, r.hostKey.PublicKey()) + "pools: [{name: a}]"
			r.apply(fields)
			r.deployed().expect(t, map[string]string{"network SSHFrom10x40x0x0x16 P GroupId": "{Ref: NodeSecurityGroup}"})
			r.instances[0].PublicIpAddress = new("192.0.2.1")
			expect(t, r.trailToNodeAndAPI(fields), append([]string{"jump 10.40.0.1:22"}, api...))
		})
	}
}

func TestABastionWithAnotherKeyIsNotPassed(t *testing.T) {
	r := newRig(t)
	p := r.apply(r.behindBastion("eks", newKey(t).PublicKey()) + "pools: [{name: a}]")
	if _, err := p.DialAPI(t.Context()); err == nil || !strings.HasPrefix(err.Error(), "the bastion: the host key of 127.0.0.1 has changed") {
		t.Errorf("got %v", err)
	}
	expect(t, r.trail, nil)
}

func TestOnlyAnAnnouncedHostKeyIsTrusted(t *testing.T) {
	r, fields := newRig(t), onEKS+"pools: [{name: a}]"
	p := r.apply(fields)
	listed, _ := r.list(p)
	r.s3.Delete("dev/hosts/AROA:i-01")
	problemtest.ExpectError(t, p.Run(t.Context(), listed[0], provider.Command{}), "ip-10-40-0-1.internal has not announced its SSH host key yet; "+
		"if it does not within minutes of its start, see why with aws ec2 get-console-output --instance-id i-01")
	r.s3.Put("dev/hosts/AROA:i-01", string(ssh.MarshalAuthorizedKey(newKey(t).PublicKey())))
	if err := p.Run(t.Context(), listed[0], provider.Command{}); err == nil || !strings.HasSuffix(err.Error(), "its host key is not the one that it announced") {
		t.Errorf("got %v", err)
	}
}
