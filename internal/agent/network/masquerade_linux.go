package network

import (
	"github.com/google/nftables"
	"github.com/google/nftables/expr"
)

const tableName = "slipway"

// masquerade gives pod traffic that leaves the cluster the node's address. It
// speaks netlink, since a stock host may have neither nft nor iptables.
func masquerade(view View) error {
	conn := &nftables.Conn{}
	table := &nftables.Table{Family: nftables.TableFamilyIPv4, Name: tableName}
	chain := &nftables.Chain{Name: "postrouting", Table: table, Type: nftables.ChainTypeNAT,
		Hooknum: nftables.ChainHookPostrouting, Priority: nftables.ChainPriorityNATSource}
	if rules, err := conn.GetRules(table, chain); err == nil && len(rules) == 1 {
		return nil
	}
	const sourceOffset, destinationOffset = 12, 16
	pods := parseRange(view.Ranges.PodCIDR)
	compare := func(offset uint32, op expr.CmpOp) []expr.Any {
		return []expr.Any{
			&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: offset, Len: 4},
			&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: 4, Mask: pods.Mask, Xor: make([]byte, 4)},
			&expr.Cmp{Op: op, Register: 1, Data: pods.IP.To4()},
		}
	}
	conn.AddTable(table)
	conn.FlushChain(conn.AddChain(chain))
	match := append(compare(sourceOffset, expr.CmpOpEq), compare(destinationOffset, expr.CmpOpNeq)...)
	conn.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: append(match, &expr.Masq{})})
	return conn.Flush()
}

func removeTables() error {
	conn := &nftables.Conn{}
	tables, err := conn.ListTables()
	if err != nil {
		return err
	}
	for _, table := range tables {
		if table.Name == tableName || table.Name == "kube-proxy" {
			conn.DelTable(table)
		}
	}
	return conn.Flush()
}
