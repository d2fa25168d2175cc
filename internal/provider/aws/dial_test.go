package aws

import (
	"strings"
	"testing"

	"slipway/internal/problem/problemtest"
	"slipway/internal/provider"
)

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
			p, _ := r.open(c.fields)
			listed, _ := r.list(p)
			for range 2 {
				must(t, p.Run(t.Context(), listed[0], provider.Command{Args: []string{"true"}}))
			}
			conn, err := p.DialAPI(t.Context())
			must(t, err)
			conn.Close()
			expect(t, r.trail, append(c.node, c.api...))
		})
	}
}

func TestOnlyAnAnnouncedHostKeyIsTrusted(t *testing.T) {
	r, fields := newRig(t), onEKS+"pools: [{name: a}]"
	p := r.apply(fields)
	listed, _ := r.list(p)
	r.s3.Delete("dev/hosts/AROA:i-01")
	problemtest.ExpectError(t, p.Run(t.Context(), listed[0], provider.Command{}), "ip-10-40-0-1.internal has not announced its SSH host key yet; "+
		"if it does not within minutes of its start, see why with aws ec2 get-console-output --instance-id i-01")
	r.s3.Put("dev/hosts/AROA:i-01", authorizedKey(newKey(t)))
	if err := p.Run(t.Context(), listed[0], provider.Command{}); err == nil || !strings.HasSuffix(err.Error(), "its host key is not the one that it announced") {
		t.Errorf("got %v", err)
	}
}
