package awsbed

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
)

// Instance is EC2's record of one.
type Instance struct {
	ID, State, Type, Zone, Subnet    string
	Address, PublicAddress, Hostname string
	// ImageName is the public parameter that named the image. System is debian, ubuntu or al2023.
	Image, ImageName, System string
	Profile, Role            string
	HTTPTokens               string
	Hops                     int
	Tags                     map[string]string
	UserData                 []byte
	// Volumes are those that were attached after the launch.
	Volumes []string
	Reboots int
	// Unfinished says that the instance's stack is still at work.
	Unfinished bool
	// Internet says that its subnet has a way out. Without one it reaches only its Endpoints.
	Internet  bool
	Endpoints []string
}

// Group is an Auto Scaling group.
type Group struct {
	Name, ARN         string
	Min, Max, Desired int
	// Held are those of the Instances that wait for its lifecycle hook.
	Suspended, Instances, Held []string
	Tags                       map[string]string
}

// Cluster is EKS's record of one.
type Cluster struct {
	Name, Version, ServiceCIDR, Mode string
	CreatorIsAdmin, Deleted          bool
	// AccessHistory holds every setting that the endpoint has had.
	AccessHistory []EndpointAccess
	// Entries are by principal, Addons by name, and PodRoles by NAMESPACE/ACCOUNT.
	Entries          map[string]AccessEntry
	Addons, PodRoles map[string]string
}

// EndpointAccess says from where an EKS cluster's API is reached.
type EndpointAccess struct {
	Public, Private bool
	PublicCIDRs     []string
}

// AccessEntry lets a principal into an EKS cluster.
type AccessEntry struct {
	Type, Username   string
	Groups, Policies []string
}

type role struct {
	ID, ARN  string
	Trust    policy
	Policies []policy
}

type target struct {
	ID   string
	Port int
}

// state is what account/state.py describes.
type state struct {
	Instances []Instance
	Groups    []Group
	Roles     map[string]role
	Balancers []struct {
		Name  string
		Ports map[int][]target
	}
	Secrets      map[string]string
	Repositories []string
	Clusters     map[string]Cluster
	Things       []string
	// Tunnels are the Instance Connect Endpoints, by id, with the addresses that let each in.
	Tunnels map[string]struct {
		Host    string
		Reaches []string
	}
	// Issuers holds the audiences of each OIDC provider.
	Issuers        map[string][]string
	BucketPolicies map[string]policy
	// Tags are by a resource's id, ARN or name.
	Tags map[string]map[string]string
}

func (b *Bed) fetchState() (now state, err error) {
	answer, err := http.Get("http://" + b.moto)
	if err == nil {
		defer answer.Body.Close()
		err = json.NewDecoder(answer.Body).Decode(&now)
	}
	if err != nil {
		return now, fmt.Errorf("cannot read moto's records: %w\n%s", err, tail(filepath.Join(b.dir, "moto.log"), 30))
	}
	return now, nil
}

// state is empty once moto is gone, which sync reports.
func (b *Bed) state() state {
	now, _ := b.fetchState()
	return now
}

// find returns an instance that is not terminated.
func (s state) find(matches func(Instance) bool) (Instance, bool) {
	for _, instance := range s.Instances {
		if instance.State != "terminated" && matches(instance) {
			return instance, true
		}
	}
	return Instance{}, false
}

func (s state) instance(id string) (Instance, bool) {
	return s.find(func(i Instance) bool { return i.ID == id })
}

func (s state) instanceAt(address string) (Instance, bool) {
	return s.find(func(i Instance) bool { return i.Address == address })
}

// Left lists all that costs money or blocks a name, as "KIND ID", but for buckets, secrets and images.
func (b *Bed) Left() []string { return must(b.fetchState()).Things }

// EKS returns the record of a cluster, even of a deleted one.
func (b *Bed) EKS(name string) (Cluster, bool) {
	cluster, exists := must(b.fetchState()).Clusters[name]
	return cluster, exists
}

func (i Instance) reaches(service string) bool {
	return i.Internet || slices.Contains(i.Endpoints, service)
}
