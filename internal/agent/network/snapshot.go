package network

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"slipway/internal/sys/process"
)

// Snapshot is the part of the kernel's network state that a unit or a hook may change for good:
// stopping the unit, or taking its files away, does not undo it.
type Snapshot struct {
	// Tables holds the text of each nftables table, and IPTables that of iptables-save.
	// A node that lacks the program has none, and its units have no way to make any.
	Tables   map[string]string `json:"tables,omitempty"`
	IPTables string            `json:"iptables,omitempty"`
	// Proxied says that kube-proxy had its rules in nftables.
	Proxied bool `json:"proxied,omitempty"`
	Link    Link `json:"link"`
}

// Link is the interface that has the node's address, with the routes that neither Slipway nor a pod brought.
type Link struct {
	Index  int     `json:"index"`
	Up     bool    `json:"up"`
	MTU    int     `json:"mtu"`
	CIDR   string  `json:"cidr"`
	Routes []Route `json:"routes,omitempty"`
}

// Route is one of the main table.
type Route struct {
	Destination, Gateway, Source             string
	LinkIndex, Type, Protocol, Scope, Metric int
}

const (
	proxyTableName = "kube-proxy"
	proxyTable     = "ip " + proxyTableName
)

// Take returns the present state. earlier, if not nil, names the interface, which may have lost its address.
func Take(ctx context.Context, address string, earlier *Snapshot) (*Snapshot, error) {
	s := &Snapshot{Tables: map[string]string{}, Proxied: hasProxyRules()}
	var err error
	if s.Link, err = readLink(address, earlier); err != nil {
		return nil, err
	}
	// A program that is missing, or that the kernel does not serve, prints nothing.
	saved, _ := process.Output(ctx, "iptables-save")
	s.IPTables = withoutCounters(string(saved))
	tables, _ := process.Output(ctx, "nft", "list", "tables")
	for line := range strings.Lines(string(tables)) {
		table := strings.TrimPrefix(strings.TrimSpace(line), "table ")
		if table == proxyTable || table == "ip6 "+proxyTableName || belongsToIPTables(table, s.IPTables) {
			continue
		}
		text, err := process.Output(ctx, "nft", append([]string{"--stateless", "list", "table"}, strings.Fields(table)...)...)
		if err != nil {
			return nil, err
		}
		if !namesPolicyChain(string(text)) { // That one is iptables' too.
			s.Tables[table] = string(text)
		}
	}
	return s, nil
}

// belongsToIPTables picks out the tables that nft can list but not load.
func belongsToIPTables(table, saved string) bool {
	family, name, _ := strings.Cut(table, " ")
	return (family == "ip" || family == "ip6") && strings.Contains("\n"+saved, "\n*"+name+"\n")
}

func withoutCounters(saved string) string {
	var text strings.Builder
	for line := range strings.Lines(saved) {
		if chain, _, counted := strings.Cut(line, " ["); counted && strings.HasPrefix(line, ":") {
			line = chain + " [0:0]\n"
		}
		// The rules of NetworkPolicies change with every pod, and their engine writes them anew.
		if !strings.HasPrefix(line, "#") && !namesPolicyChain(line) {
			text.WriteString(line)
		}
	}
	return text.String()
}

// Restore takes the kernel from now back to s. It reports whether kube-proxy and kube-router must write their rules anew.
func (s *Snapshot) Restore(ctx context.Context, now *Snapshot) (restartProxy bool, err error) {
	err = restoreLink(s.Link, now.Link)
	if script := s.nftScript(now); script != "" {
		err = errors.Join(err, feed(ctx, script, "nft", "--file", "-"))
	}
	if s.IPTables != now.IPTables {
		err = errors.Join(err, feed(ctx, s.iptablesScript(now), "iptables-restore"))
	}
	return s.IPTables != now.IPTables || (s.Proxied && !now.Proxied), err
}

// nftScript is one transaction, so a firewall is never open meanwhile.
func (s *Snapshot) nftScript(now *Snapshot) string {
	var script strings.Builder
	for _, table := range slices.Sorted(maps.Keys(now.Tables)) {
		if now.Tables[table] != s.Tables[table] {
			fmt.Fprintf(&script, "delete table %s\n", table)
		}
	}
	// A kube-proxy that starts trusts the chains that it finds, even empty ones.
	if s.Proxied && !now.Proxied {
		fmt.Fprintf(&script, "add table %s\ndelete table %[1]s\n", proxyTable)
	}
	for _, table := range slices.Sorted(maps.Keys(s.Tables)) {
		if now.Tables[table] != s.Tables[table] {
			script.WriteString(s.Tables[table])
		}
	}
	return script.String()
}

// iptablesScript also empties the tables that are new, which iptables-restore would leave alone.
func (s *Snapshot) iptablesScript(now *Snapshot) string {
	script := s.IPTables
	isNew := false
	for line := range strings.Lines(now.IPTables) {
		if strings.HasPrefix(line, "*") {
			isNew = !strings.Contains("\n"+s.IPTables, "\n"+line)
		}
		switch fields := strings.Fields(line); {
		case !isNew:
		case strings.HasPrefix(line, "*"), line == "COMMIT\n":
			script += line
		case strings.HasPrefix(line, ":") && len(fields) > 1 && fields[1] != "-":
			script += fields[0] + " ACCEPT [0:0]\n"
		}
	}
	return script
}

func feed(ctx context.Context, script, program string, args ...string) error {
	command := exec.CommandContext(ctx, program, args...)
	command.Stdin = strings.NewReader(script)
	_, err := process.Run(command)
	return err
}
