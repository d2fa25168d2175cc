package spec

import (
	"cmp"
	"regexp"
	"strconv"

	"slipway/internal/config/problem"
)

// Provider chooses where the machines come from.
type Provider struct {
	At    problem.Place `json:"-"`
	Local *Local        `json:"local,omitempty" doc:"Containers on this machine, through podman or Docker."`
	SSH   *SSH          `json:"ssh,omitempty" doc:"Your own Debian or Ubuntu hosts."`
	AWS   *AWS          `json:"aws,omitempty" doc:"EC2 instances, with a control plane of your own."`
	EKS   *AWS          `json:"eks,omitempty" doc:"An EKS cluster and its nodes. It has the fields of aws."`
}

// Local runs each node as a container.
type Local struct {
	At       problem.Place `json:"-"`
	Isolated bool          `json:"isolated,omitempty" doc:"Nodes get no route out. It cannot change."`
	Subnet   string        `json:"subnet,omitempty" doc:"The /24 of the nodes; its first address is this machine's. Default: a free one in 10.213.0.0/16. It cannot change."`
	Ports    []string      `json:"ports,omitempty" doc:"HOST:NODE or HOST:NODE/udp: ports of the first control-plane node to publish on loopback. A change replaces that node."`
}

// Name returns the chosen provider's name.
func (p Provider) Name() string {
	switch {
	case p.SSH != nil:
		return "ssh"
	case p.AWS != nil:
		return "aws"
	case p.EKS != nil:
		return "eks"
	default:
		return "local"
	}
}

// Cloud returns the settings of aws or eks; nil on another provider.
func (p Provider) Cloud() *AWS { return cmp.Or(p.AWS, p.EKS) }

// Systems lists the stock images of aws or eks, the default first.
func (p Provider) Systems() []string {
	if p.EKS != nil {
		return []string{AmazonLinux, AmazonLinuxGPU}
	}
	return []string{"debian", "ubuntu"}
}

var portPattern = regexp.MustCompile(`^(\d{1,5}):(\d{1,5})(/tcp|/udp)?$`)

func (p *Provider) check(problems *problem.List) {
	if p.Local == nil && p.Name() == "local" {
		p.Local = &Local{At: p.At.Field("local")}
	}
	exactlyOne(p.At, problems, []string{"local", "ssh", "aws", "eks"}, p.Local != nil, p.SSH != nil, p.AWS != nil, p.EKS != nil)
	switch {
	case p.SSH != nil:
		p.SSH.check(problems)
	case p.Cloud() != nil:
		p.Cloud().check(problems)
	default:
		p.Local.check(problems)
	}
}

func (l *Local) check(problems *problem.List) {
	if l.Subnet != "" {
		checkRange(l.Subnet, 24, 24, l.At.Field("subnet"), problems)
	}
	hostPorts := newUnique("host port", problems)
	for i, port := range l.Ports {
		at := l.At.Field("ports").Item(i)
		match := portPattern.FindStringSubmatch(port)
		if match == nil || !isPort(match[1]) || !isPort(match[2]) {
			problems.Errorf(at, `%q is not a pair of ports from 1 to 65535; write one like "8080:30080"`, port)
			continue
		}
		if match[3] == "/udp" {
			match[1] += match[3]
		}
		hostPorts.add(match[1], at)
	}
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}
