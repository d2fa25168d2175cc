package join

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/credentials"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/aws/awsname"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
)

var role = awsname.Role("prod", "eu-west-1", "workers")

// world is AWS and the API as one honest worker finds them.
type world struct {
	caller, signedBinding string
	instance              Instance
	node                  *core.Node
	request               Request
}

func (w *world) Caller(_ context.Context, _, binding string) (string, error) {
	if binding != w.signedBinding {
		return "", errors.New("bad signature")
	}
	return w.caller, nil
}

func (w *world) Instance(_ context.Context, id string) (Instance, error) {
	return map[string]Instance{w.instance.ID: w.instance}[id], nil
}

func (w *world) Get(context.Context, string, meta.GetOptions) (*core.Node, error) { return w.node, nil }

func (w *world) Create(_ context.Context, node *core.Node, _ meta.CreateOptions) (*core.Node, error) {
	if w.node != nil {
		return nil, apierrors.NewAlreadyExists(core.Resource("nodes"), node.Name)
	}
	w.node = node
	return node, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newPublicKey() []byte {
	_, key, _ := pki.NewKey()
	return must(pki.PublicKeyPEM(key))
}

var keys = must(pki.NewKeys())

// prepare returns a world with a signed request, and what sends that.
func prepare(t *testing.T) (*world, func() (protocol.Enrolment, error)) {
	t.Helper()
	w := &world{caller: "arn:aws:sts::111122223333:assumed-role/" + role + "/i-1", request: Request{PublicKey: newPublicKey()},
		instance: Instance{ID: "i-1", State: "running", Address: "127.0.0.1", Zone: "eu-west-1a", Type: "t3.large",
			ProfileARN: "arn:aws:iam::111122223333:instance-profile/" + role, Tags: map[string]string{awsname.ClusterTag: "prod", awsname.PoolTag: "workers"}}}
	service := &Service{Cluster: "prod", ClusterUID: "uid", Region: "eu-west-1", Keys: func() (pki.Keys, error) { return keys, nil }, AWS: w, Nodes: w,
		ControlPlane: func() []string { return []string{"10.0.0.1"} }, Lifetime: func() time.Duration { return time.Hour },
		Boot: func(_ context.Context, pool string) (protocol.Boot, error) {
			return protocol.Boot{Pool: pool, Marks: kubeobj.Marks{Labels: map[string]string{"tier": "web"}}}, nil
		}}
	server := httptest.NewTLSServer(service.Handler())
	t.Cleanup(server.Close)
	client := NewClient(server.Listener.Addr().String(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	if err := errors.Join(client.Post(t.Context(), ChallengePath, nil, &w.request.Challenge),
		w.request.Sign(t.Context(), aws.Config{Region: "eu-west-1", Credentials: credentials.NewStaticCredentialsProvider("id", "key", "token")}, "uid")); err != nil {
		t.Fatal(err)
	}
	w.signedBinding = w.request.binding("uid")
	return w, func() (enrolment protocol.Enrolment, err error) {
		err = client.Post(t.Context(), JoinPath, w.request, &enrolment)
		return enrolment, err
	}
}

func TestAWorkerIsAdmittedOnce(t *testing.T) {
	w, ask := prepare(t)
	enrolment := must(ask())
	got := fmt.Sprintln(must(pki.ParseCertificate(enrolment.Certificate)).Subject, len(enrolment.PKI), w.node.Spec.ProviderID, w.node.Labels["tier"], enrolment.Identity.Pool)
	if want := "CN=system:node:i-1,O=system:nodes 1 aws:///eu-west-1a/i-1 web workers\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := ask(); err == nil || !strings.HasSuffix(err.Error(), "the request is a replay") {
		t.Errorf("the same request again: %v", err)
	}
}

func TestOthersAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*world){
		"the role other is not that of pool workers": func(w *world) { w.caller = strings.Replace(w.caller, role, "other", 1) },
		"of account 999988887777":                    func(w *world) { w.caller = strings.Replace(w.caller, "111122223333", "999988887777", 1) },
		"user/ana is not an instance's role":         func(w *world) { w.caller = "arn:aws:iam::111122223333:user/ana" },
		"there is no instance i-1":                   func(w *world) { w.instance.ID = "i-2" },
		"i-1 is shutting-down":                       func(w *world) { w.instance.State = "shutting-down" },
		"i-1 is no worker of this cluster":           func(w *world) { w.instance.Tags[awsname.ClusterTag] = "staging" },
		"is no worker":                               func(w *world) { w.instance.Tags[awsname.PoolTag] = revision.ControlPlanePool },
		"i-1 does not have the role":                 func(w *world) { w.instance.ProfileARN = "" },
		"does not come from the address of i-1":      func(w *world) { w.instance.Address = "10.0.0.9" },
		"bad signature":                              func(w *world) { w.request.PublicKey = newPublicKey() },
		"the challenge is not from this node":        func(w *world) { w.request.Challenge = newChallenges().issue() },
		"is not a GetCallerIdentity":                 func(w *world) { w.request.Proof += "&action=AssumeRole" },
		"that is bound to this request":              func(w *world) { w.request.Proof = strings.Replace(w.request.Proof, bindingHeader, "x-k8s-aws-id", 1) },
		"i-1 has joined already": func(w *world) {
			w.node = &core.Node{ObjectMeta: meta.ObjectMeta{Name: "i-1"}, Status: core.NodeStatus{NodeInfo: core.NodeSystemInfo{BootID: "b"}}}
		},
	} {
		w, ask := prepare(t)
		spoil(w)
		if enrolment, err := ask(); err == nil || !strings.Contains(err.Error(), want) || enrolment.Certificate != nil {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAChallengeRunsOut(t *testing.T) {
	c := newChallenges()
	if err := c.spend(c.seal(fmt.Sprint(time.Now().Unix()-1, ".x"))); err == nil {
		t.Error("an old challenge was taken")
	}
}

func TestAPoolsOwnProfileTakesThePlaceOfSlipways(t *testing.T) {
	service, boot := &Service{Cluster: "prod", Region: "eu-west-1"}, protocol.Boot{Pool: "workers", Role: "Nodes", Profile: "own"}
	instance := Instance{ProfileARN: "arn:aws:iam::111122223333:instance-profile/team/own"}
	for assumed, isAdmitted := range map[string]bool{"Nodes": true, role: false} {
		if err := service.checkRole(must(arn.Parse("arn:aws:sts::111122223333:assumed-role/"+assumed+"/i-1")), instance, boot); (err == nil) != isAdmitted {
			t.Errorf("%s: got %v", assumed, err)
		}
	}
}
