// Package aws supplies machines from EC2, under a control plane of the
// cluster's own or under EKS. All that it makes is in CloudFormation stacks.
package aws

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/config"

	"slipway/internal/artifact"
	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/bootstore"
	"slipway/internal/aws/instanceconnect"
	"slipway/internal/config/spec"
	"slipway/internal/pki"
	"slipway/internal/provider"
	"slipway/internal/provider/aws/template"
	"slipway/internal/provider/remote"
)

// Provider implements each part of a provider.Backend but the boot store.
type Provider struct {
	about     provider.Cluster
	cluster   *spec.Cluster
	bootStore bootstore.Store
	api       api

	direct      remote.Dialer
	bastion     *remote.Hosts
	connections remote.Pool
	hostKeys    sync.Map
	// openTunnel leads through an Instance Connect Endpoint, and tunnels counts those that are open.
	openTunnel   func(ctx context.Context, endpoint instanceconnect.Endpoint, address string) (net.Conn, error)
	tunnels      atomic.Int32
	connectHosts sync.Map
	// hasRoute reports whether this machine reaches a private EKS cluster by itself.
	hasRoute func() bool

	// trimming keeps members that leave together from deploying one stack at once.
	trimming sync.Mutex
	// resizing keeps workers that leave together from misreading their group's size.
	resizing sync.Mutex
	// replaced holds, by part, the template that a stack had before this command.
	replaced sync.Map

	mu     sync.Mutex
	memory memory
	// surveyed is what Survey found. Its outputs follow each deployment.
	surveyed *survey
	// listed holds the instances as last seen; nil if they must be asked for.
	listed []instance
}

type memory struct {
	Layout layout                    `json:"layout,omitzero"`
	Images map[string]template.Image `json:"images,omitempty"`
	// Profiles and AddonVersions are those of template.Cluster.
	Profiles      map[string]string `json:"profiles,omitempty"`
	AddonVersions map[string]string `json:"addonVersions,omitempty"`
	// Creator is the role or user that made the EKS cluster.
	Creator string `json:"creator,omitempty"`
	// Outputs are those of the network and of the control plane, by part.
	Outputs map[string]map[string]string `json:"outputs,omitempty"`
	// Unfinished names the members whose etcd volume may not be mounted. They are not listed.
	Unfinished []string `json:"unfinished,omitempty"`
	Stopped    bool     `json:"stopped,omitempty"`
	// Sizes are those of the groups of a stopped EKS cluster.
	Sizes map[string]size `json:"sizes,omitempty"`
}

// layout is what cannot change once the network exists.
type layout struct {
	Region   string   `json:"region"`
	Topology string   `json:"topology"`
	CIDR     string   `json:"cidr,omitempty"`
	VPCID    string   `json:"vpcID,omitempty"`
	Zones    []string `json:"zones,omitempty"`
	Private  bool     `json:"private,omitempty"`
}

// New returns the provider of one cluster. It calls nothing yet.
func New(ctx context.Context, about provider.Cluster, cluster *spec.Cluster, d bootstore.Store) (*Provider, error) {
	cloud := cluster.Spec.Provider.Cloud()
	cfg, err := awsapi.Load(ctx, config.WithRegion(cloud.Region))
	if err != nil {
		return nil, err
	}
	p := &Provider{about: about, cluster: cluster, bootStore: d, api: newAPI(cfg), direct: (&net.Dialer{}).DialContext}
	p.hasRoute = sync.OnceValue(p.triesRoute)
	p.openTunnel = func(ctx context.Context, endpoint instanceconnect.Endpoint, address string) (net.Conn, error) {
		return endpoint.Dial(ctx, cfg, address)
	}
	if about.Memory != nil {
		if err := json.Unmarshal(about.Memory, &p.memory); err != nil {
			return nil, fmt.Errorf("the state of %s is damaged: %w", about.Name, err)
		}
	}
	if b := cloud.Bastion; b != nil {
		p.bastion = remote.NewHosts(spec.SSH{IdentityFile: b.IdentityFile, KnownHostsFile: b.KnownHostsFile},
			"provider."+cluster.Spec.Provider.Name()+".bastion")
	}
	return p, nil
}

func (p *Provider) cloud() *spec.AWS { return p.cluster.Spec.Provider.Cloud() }
func (p *Provider) isEKS() bool      { return p.cluster.Spec.Provider.EKS != nil }

func (p *Provider) stackName(part string) string { return template.StackName(p.about.Name, part) }

// recall returns the memory. Its maps and slices are replaced, never changed.
func (p *Provider) recall() memory {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.memory
}

// remember also keeps what a survey chose.
func (p *Provider) remember(change func(*memory)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	next := p.memory
	if s := p.surveyed; s != nil {
		next.Layout, next.Images, next.Creator = s.layout, s.Images, s.Creator
		next.Profiles, next.AddonVersions = s.Profiles, s.AddonVersions
	}
	change(&next)
	if err := p.about.Remember(next); err != nil {
		return err
	}
	p.memory = next
	return nil
}

// with returns a copy of a map that has one more entry.
func with[V any](m map[string]V, key string, value V) map[string]V {
	next := maps.Collect(maps.All(m))
	next[key] = value
	return next
}

// outputs returns a shared stack's, as lately as they are known.
func (p *Provider) outputs(part string) map[string]string {
	if s, err := p.survey(); err == nil {
		return s.Outputs[part]
	}
	return p.recall().Outputs[part]
}

// Prepare implements provider.Provider. Deploy has made all that machines share.
func (*Provider) Prepare(context.Context, artifact.Set, artifact.File) error { return nil }

var errNoControlPlane = errors.New("the cluster's control plane does not exist yet; run slipway apply")

// apiHost is the name that AWS gave the API.
func (p *Provider) apiHost() string {
	outputs := p.outputs(template.ControlPlanePart)
	return cmp.Or(outputs[template.BalancerOutput], strings.TrimPrefix(outputs[template.EndpointOutput], "https://"))
}

// Endpoint implements provider.Provider. It is empty until AWS has named the API.
func (p *Provider) Endpoint() string {
	host := cmp.Or(p.cluster.Spec.ControlPlane.Endpoint.Name, p.apiHost())
	if _, _, err := net.SplitHostPort(host); err == nil || host == "" {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(template.APIPort))
}

// Site implements provider.Stacks. It leaves out members that are about to go.
func (p *Provider) Site() (provider.Site, error) {
	if p.apiHost() == "" {
		return provider.Site{}, errNoControlPlane
	}
	login, err := p.about.Login()
	if err != nil {
		return provider.Site{}, err
	}
	outputs := p.outputs(template.ControlPlanePart)
	site := provider.Site{LoginKey: pki.AuthorizedKey(login.Keys[0]), Roles: map[string]string{}}
	profiles := p.recall().Profiles
	if s, err := p.survey(); err == nil {
		profiles = s.Profiles
	}
	for profile, arn := range profiles {
		site.Roles[profile] = template.RoleName(arn)
	}
	if p.isEKS() {
		return site, nil
	}
	site.Names = []string{p.apiHost()}
	for n := 1; n <= p.memberCount(); n++ {
		if address := outputs[template.MemberOutput(n, "Address")]; address != "" {
			site.ControlPlane = append(site.ControlPlane, address)
		}
	}
	return site, nil
}

// CA implements provider.HostedControlPlane.
func (p *Provider) CA() ([]byte, error) {
	if p.apiHost() == "" {
		return nil, errNoControlPlane
	}
	return template.CA(p.outputs(template.ControlPlanePart)), nil
}
