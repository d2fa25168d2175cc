package spec

import (
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"slipway/internal/config/problem"
)

// Host is a line of /etc/hosts.
type Host struct {
	At        problem.Place `json:"-"`
	IP        string        `json:"ip" doc:"The address."`
	Hostnames Values        `json:"hostnames" doc:"The names that resolve to it."`
}

// Proxy is an HTTP proxy.
type Proxy struct {
	At          problem.Place `json:"-"`
	HTTP        string        `json:"http,omitempty" doc:"The proxy for http addresses."`
	HTTPS       string        `json:"https,omitempty" doc:"The proxy for https addresses."`
	NoProxy     Values        `json:"noProxy,omitempty" doc:"Names and ranges that are reached directly, besides the cluster's own and private ones."`
	Credentials *Source       `json:"credentials,omitempty" doc:"A secret source of USER:PASSWORD. The control plane's pods do not get it."`
	// Login is filled in when the input is resolved.
	Login Value `json:"-"`
}

var (
	sysctlPattern  = regexp.MustCompile(`^[a-z0-9_]+(\.[A-Za-z0-9_-]+)+$`)
	packagePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+](=[A-Za-z0-9.+:~-]+)?$`)
)

// IsHostWide tells a sysctl that a local node shares with its host: it has only the network's to itself.
func IsHostWide(sysctl string) bool { return !strings.HasPrefix(sysctl, "net.") }

func (n *Node) checkSystem(problems *problem.List) {
	for key, value := range n.Sysctls {
		at := n.At.Field("sysctls").Field(key)
		if !sysctlPattern.MatchString(key) {
			problems.Errorf(at, "is not a kernel setting's name; write one like net.core.somaxconn")
		}
		required(strings.TrimSpace(string(value)), at, problems)
		checkLine(string(value), at, problems)
	}
	for i, name := range n.Packages {
		if !packagePattern.MatchString(name) {
			problems.Errorf(n.At.Field("packages").Item(i), "%q is not a package; write one like jq or jq=1.7.1-6", name)
		}
	}
	if n.Proxy != nil {
		n.Proxy.check(problems)
	}
}

func (p *Proxy) check(problems *problem.List) {
	if p.HTTP == "" && p.HTTPS == "" {
		problems.Errorf(p.At, "needs http or https")
	}
	for field, address := range map[string]string{"http": p.HTTP, "https": p.HTTPS} {
		if address == "" {
			continue
		}
		checkURL(address, p.At.Field(field), problems)
		if parsed, err := url.Parse(address); err == nil && parsed.User != nil {
			problems.Errorf(p.At.Field(field), "holds a login, which would show in plans and pods; give USER:PASSWORD from a secret source under credentials")
		}
	}
	checkLine(strings.Join(p.NoProxy, ","), p.At.Field("noProxy"), problems)
	if login := p.Credentials; login != nil {
		login.check(problems)
		if !login.IsSecret() {
			problems.Errorf(login.At, "would show in plans; use secretFile, env or secret")
		} else if login.AWSSecret != nil || login.AWSParameter != nil {
			problems.Errorf(login.At, "cannot come from AWS, which a node may need the proxy to reach; use secretFile, env or secret")
		}
	}
}

func (h Host) key() string          { return h.IP }
func (h Host) place() problem.Place { return h.At }

func (h *Host) validate(problems *problem.List) {
	if address, err := netip.ParseAddr(h.IP); required(h.IP, h.At.Field("ip"), problems) && (err != nil || address.Zone() != "") {
		problems.Errorf(h.At.Field("ip"), "%q is not an IP address", h.IP)
	}
	if len(h.Hostnames) == 0 {
		problems.Errorf(h.At.Field("hostnames"), "is required")
	}
	for i, name := range h.Hostnames {
		if !isHostName(name) {
			problems.Errorf(h.At.Field("hostnames").Item(i), "%q is not a host name", name)
		}
	}
}
