package join

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/aws/awsname"
	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
)

// Service admits workers. All that it gives a node comes from AWS and the boot store, never from the request.
type Service struct {
	Cluster, ClusterUID, Region string
	Keys                        func() (pki.Keys, error)
	AWS                         AWS
	Boot                        func(ctx context.Context, pool string) (protocol.Boot, error)
	Nodes                       Nodes
	ControlPlane                func() []string
	Lifetime                    func() time.Duration

	challenges *challenges
}

// Nodes is the part of the API that the service needs.
type Nodes interface {
	Get(ctx context.Context, name string, options meta.GetOptions) (*core.Node, error)
	Create(ctx context.Context, node *core.Node, options meta.CreateOptions) (*core.Node, error)
}

// Handler serves ChallengePath and JoinPath.
func (s *Service) Handler() http.Handler {
	s.challenges = newChallenges()
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+ChallengePath, func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(s.challenges.issue()) })
	mux.HandleFunc("POST "+JoinPath, func(w http.ResponseWriter, r *http.Request) {
		var request Request
		var enrolment protocol.Enrolment
		from, _, _ := net.SplitHostPort(r.RemoteAddr)
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 16<<10)).Decode(&request)
		if err == nil {
			enrolment, err = s.admit(r.Context(), request, from)
		}
		if err != nil {
			log.Printf("refused %s: %v", from, err)
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		log.Printf("admitted %s to pool %s", enrolment.Identity.Name, enrolment.Identity.Pool)
		_ = json.NewEncoder(w).Encode(enrolment)
	})
	return mux
}

func (s *Service) admit(ctx context.Context, request Request, from string) (enrolment protocol.Enrolment, err error) {
	key, err := pki.ParsePublicKey(request.PublicKey)
	if err != nil {
		return enrolment, err
	}
	caller, err := s.authenticate(ctx, request)
	if err != nil {
		return enrolment, err
	}
	instance, err := s.identify(ctx, caller)
	if err != nil {
		return enrolment, err
	}
	boot, err := s.Boot(ctx, instance.Tags[awsname.PoolTag])
	if err != nil {
		return enrolment, err
	}
	if err := s.checkRole(caller, instance, boot); err != nil {
		return enrolment, err
	}
	if instance.Address != from {
		return enrolment, fmt.Errorf("the request does not come from the address of %s", instance.ID)
	}
	keys, err := s.Keys()
	if err != nil {
		return enrolment, err
	}
	if enrolment.Identity, err = s.register(ctx, instance, boot); err != nil {
		return enrolment, err
	}
	enrolment.ControlPlane, enrolment.PKI = s.ControlPlane(), keys.Public()
	enrolment.Certificate, err = keys.IssueForNode(instance.ID, key, s.Lifetime())
	return enrolment, err
}

// authenticate returns who signed the request.
func (s *Service) authenticate(ctx context.Context, request Request) (arn.ARN, error) {
	if _, err := s.challenges.check(request.Challenge); err != nil {
		return arn.ARN{}, err
	}
	query, err := url.ParseQuery(request.Proof)
	if err != nil || !isProof(query) {
		return arn.ARN{}, errors.New("the proof is not a GetCallerIdentity that is bound to this request")
	}
	caller, err := s.AWS.Caller(ctx, query.Encode(), request.binding(s.ClusterUID))
	if err == nil {
		err = s.challenges.spend(request.Challenge)
	}
	if err != nil {
		return arn.ARN{}, err
	}
	return arn.Parse(caller)
}

// isProof takes each parameter once and in one spelling, so that STS reads what was checked.
func isProof(query url.Values) bool {
	known := []string{"Action", "Version", "X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires", "X-Amz-Security-Token", "X-Amz-Signature",
		"X-Amz-SignedHeaders"}
	for key, values := range query {
		if len(values) != 1 || !slices.Contains(known, key) {
			return false
		}
	}
	return query.Get("Action") == "GetCallerIdentity" && slices.Contains(strings.Split(query.Get("X-Amz-SignedHeaders"), ";"), bindingHeader)
}

// identify returns the worker whose role signed. EC2 names such a session after the instance.
func (s *Service) identify(ctx context.Context, caller arn.ARN) (Instance, error) {
	session := strings.Split(caller.Resource, "/")
	if len(session) != 3 || session[0] != "assumed-role" {
		return Instance{}, fmt.Errorf("%s is not an instance's role", caller)
	}
	instance, err := s.AWS.Instance(ctx, session[2])
	pool := instance.Tags[awsname.PoolTag]
	switch {
	case err != nil:
	case instance.ID == "":
		err = fmt.Errorf("there is no instance %s", session[2])
	case instance.State != "running" && instance.State != "pending":
		err = fmt.Errorf("%s is %s", instance.ID, instance.State)
	case instance.Tags[awsname.ClusterTag] != s.Cluster || pool == "" || pool == revision.ControlPlanePool:
		err = fmt.Errorf("%s is no worker of this cluster", instance.ID)
	}
	return instance, err
}

// checkRole demands that the caller has the role of the instance's pool, and the instance that role's profile.
func (s *Service) checkRole(caller arn.ARN, instance Instance, boot protocol.Boot) error {
	own := awsname.Role(s.Cluster, s.Region, boot.Pool)
	role, profile := cmp.Or(boot.Role, own), cmp.Or(boot.Profile, own)
	if assumed := strings.Split(caller.Resource, "/")[1]; assumed != role {
		return fmt.Errorf("the role %s is not that of pool %s", assumed, boot.Pool)
	}
	// A profile's name is unique in its account, whatever its path.
	if has, _ := arn.Parse(instance.ProfileARN); has.Partition != caller.Partition || has.AccountID != caller.AccountID || path.Base(has.Resource) != profile {
		return fmt.Errorf("%s does not have the role %s of account %s", instance.ID, role, caller.AccountID)
	}
	return nil
}

// register makes the Node, since kubelet may not give itself every label.
func (s *Service) register(ctx context.Context, instance Instance, boot protocol.Boot) (protocol.Identity, error) {
	node := kubeobj.WithMarks(&core.Node{
		ObjectMeta: meta.ObjectMeta{Name: instance.ID, Labels: awsname.PlacementLabels(s.Region, instance.Zone, instance.Type)},
		Spec:       core.NodeSpec{ProviderID: awsname.ProviderID(instance.Zone, instance.ID)}}, boot.Marks)
	identity := protocol.Identity{Format: revision.Format, Cluster: s.Cluster, ClusterUID: s.ClusterUID, Name: node.Name, Pool: boot.Pool,
		Address: instance.Address, ProviderID: node.Spec.ProviderID, Labels: maps.Clone(node.Labels), Taints: boot.Marks.TaintTexts()}
	if boot.Karpenter {
		node.Spec.Taints = append(node.Spec.Taints, core.Taint{Key: "karpenter.sh/unregistered", Effect: core.TaintEffectNoExecute})
	}
	_, err := s.Nodes.Create(ctx, node, meta.CreateOptions{FieldManager: kube.FieldManager})
	if apierrors.IsAlreadyExists(err) {
		// An instance may ask again until kubelet has run with a certificate; after that, only a pod on it would.
		if node, err = s.Nodes.Get(ctx, node.Name, meta.GetOptions{}); err == nil && node.Status.NodeInfo.BootID != "" {
			err = fmt.Errorf("%s has joined already", node.Name)
		}
	}
	return identity, err
}
