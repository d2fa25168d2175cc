package spec

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"strings"

	"slipway/internal/config/problem"
)

// SSH reaches hosts that the user runs.
type SSH struct {
	At             problem.Place `json:"-"`
	User           string        `json:"user,omitempty" doc:"root, or a user who may sudo without a password. Default: root."`
	IdentityFile   string        `json:"identityFile,omitempty" doc:"A private key. Default: ssh-agent's keys, then those in ~/.ssh."`
	KnownHostsFile string        `json:"knownHostsFile,omitempty" doc:"Each host's key must be in it. Default: ~/.ssh/known_hosts."`
	Bastion        string        `json:"bastion,omitempty" doc:"[USER@]HOST[:PORT] of a host to go through."`
}

// Login is a parsed [USER@]HOST[:PORT].
type Login struct{ User, Name, Port string }

// Address returns HOST:PORT.
func (l Login) Address() string { return net.JoinHostPort(l.Name, l.Port) }

var userPattern = regexp.MustCompile(`^[^\s:]+$`)

// ParseHost reads [USER@]HOST[:PORT].
func ParseHost(text string) (Login, error) {
	var login Login
	rest := text
	if user, host, hasUser := strings.Cut(text, "@"); hasUser && userPattern.MatchString(user) {
		login.User, rest = user, host
	}
	name, port, _ := strings.Cut(rest, ":")
	login.Name, login.Port = strings.ToLower(name), cmp.Or(port, "22")
	if !isHostName(name) || !isPort(login.Port) {
		return login, fmt.Errorf("%q is not a host; write one like 10.0.0.5, node1.example.com or admin@10.0.0.5:2222", text)
	}
	return login, nil
}

func (s *SSH) check(problems *problem.List) {
	s.User = cmp.Or(s.User, "root")
	if _, err := ParseHost(s.Bastion); s.Bastion != "" && err != nil {
		problems.Errorf(s.At.Field("bastion"), "%v", err)
	}
}

// checkHosts holds the fields that are for ssh against the provider.
func (s *ClusterSpec) checkHosts(problems *problem.List) {
	hosts := newUnique("host", problems)
	for _, pool := range s.AllPools() {
		switch {
		case s.Provider.SSH == nil && pool.Hosts != nil:
			problems.Errorf(pool.At.Field("hosts"), "is for the ssh provider; use count")
		case s.Provider.SSH != nil && pool.Count != nil:
			problems.Errorf(pool.At.Field("count"), "ssh makes no machines; list them under hosts")
		case s.Provider.SSH != nil && pool.Hosts == nil:
			problems.Errorf(pool.At.Field("hosts"), "is required on ssh")
		}
		for i, text := range pool.Hosts {
			if host, err := ParseHost(text); err != nil {
				problems.Errorf(pool.At.Field("hosts").Item(i), "%v", err)
			} else {
				hosts.add(host.Address(), pool.At.Field("hosts").Item(i))
			}
		}
	}
	endpoint := s.ControlPlane.Endpoint
	if s.Provider.SSH == nil && endpoint.VirtualIP != "" {
		problems.Errorf(endpoint.At.Field("virtualIP"), "is for the ssh provider; on %s, Slipway makes the endpoint", s.Provider.Name())
	}
	if len(s.ControlPlane.Hosts) > 1 && endpoint.Name+endpoint.VirtualIP == "" {
		problems.Errorf(endpoint.At, "must outlive any one host; set virtualIP to a free address of the hosts' subnet, or name to a DNS name that has them all")
	}
}
