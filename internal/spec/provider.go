package spec

import (
	"regexp"
	"strconv"

	"slipway/internal/problem"
)

// Provider chooses where the machines come from.
type Provider struct {
	At    problem.Place `json:"-"`
	Local *Local        `json:"local,omitempty" doc:"Containers on this machine, through podman or Docker."`
	SSH   *SSH          `json:"ssh,omitempty" doc:"Your own Debian or Ubuntu hosts."`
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
	if p.SSH != nil {
		return "ssh"
	}
	return "local"
}

var portPattern = regexp.MustCompile(`^(\d{1,5}):(\d{1,5})(/tcp|/udp)?$`)

func (p *Provider) check(problems *problem.List) {
	if p.SSH != nil {
		exactlyOne(p.At, problems, []string{"local", "ssh"}, p.Local != nil, true)
		p.SSH.check(problems)
		return
	}
	if p.Local == nil {
		p.Local = &Local{At: p.At.Field("local")}
	}
	if p.Local.Subnet != "" {
		checkRange(p.Local.Subnet, 24, 24, p.Local.At.Field("subnet"), problems)
	}
	hostPorts := newUnique("host port", problems)
	for i, port := range p.Local.Ports {
		at := p.Local.At.Field("ports").Item(i)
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
