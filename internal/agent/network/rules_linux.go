package network

import (
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"

	"slipway/internal/node/revision"
)

const (
	tableName = "slipway"
	// Where an IPv4 header has its addresses.
	source, destination = 12, 16
)

// setRules speaks netlink, since a stock host may have neither nft nor iptables.
func setRules(ranges revision.Network) error {
	conn := &nftables.Conn{}
	table := &nftables.Table{Family: nftables.TableFamilyIPv4, Name: tableName}
	for _, rule := range []*nftables.Rule{{
		// Pod traffic that leaves the cluster gets the node's address.
		Chain: &nftables.Chain{Name: "postrouting", Type: nftables.ChainTypeNAT, Hooknum: nftables.ChainHookPostrouting,
			Priority: nftables.ChainPriorityNATSource},
		Exprs: slices.Concat(compare(source, expr.CmpOpEq, ranges.PodCIDR), compare(destination, expr.CmpOpNeq, ranges.PodCIDR), []expr.Any{&expr.Masq{}}),
	}, {
		// A pod may call a Service before kube-proxy has a rule for it. Were the packet let
		// out, conntrack would send each retry the same way. kube-proxy's own refusals come first.
		Chain: &nftables.Chain{Name: "forward", Type: nftables.ChainTypeFilter, Hooknum: nftables.ChainHookForward, Priority: nftables.ChainPrioritySecurity},
		Exprs: append(compare(destination, expr.CmpOpEq, ranges.ServiceCIDR), &expr.Verdict{Kind: expr.VerdictDrop}),
	}} {
		rule.Table, rule.Chain.Table = table, table
		if present, err := conn.GetRules(table, rule.Chain); err == nil && len(present) == 1 {
			continue
		}
		conn.AddTable(table)
		conn.FlushChain(conn.AddChain(rule.Chain))
		conn.AddRule(rule)
	}
	return conn.Flush()
}

// compare matches an address of the packet against a range.
func compare(offset uint32, op expr.CmpOp, cidr string) []expr.Any {
	network := parseRange(cidr)
	return []expr.Any{
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: offset, Len: 4},
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: 4, Mask: network.Mask, Xor: make([]byte, 4)},
		&expr.Cmp{Op: op, Register: 1, Data: network.IP.To4()},
	}
}

// RemoveProxyRules is for a boot, before kube-proxy starts. Rules outlive a reboot in a container,
// or in a saved ruleset. kube-proxy 1.34 empties the chain of an endpoint that goes, as the API
// server's does at a shutdown, and the next kube-proxy takes a chain that exists for a filled one.
func RemoveProxyRules() error { return removeTables(proxyTableName) }

func removeTables(names ...string) error {
	conn := &nftables.Conn{}
	tables, err := conn.ListTables()
	if err != nil {
		return err
	}
	for _, table := range tables {
		if slices.Contains(names, table.Name) {
			conn.DelTable(table)
		}
	}
	return conn.Flush()
}
