package network

import (
	"errors"
	"slices"
	"strings"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/vishvananda/netlink"
)

// RemovePolicyRules removes what kube-router has left, and no other rule.
func RemovePolicyRules() error {
	conn := &nftables.Conn{}
	chains, err := conn.ListChainsOfTableFamily(nftables.TableFamilyIPv4)
	if err != nil {
		return err
	}
	chains = slices.DeleteFunc(chains, func(chain *nftables.Chain) bool { return chain.Table.Name != "filter" })
	for _, chain := range chains {
		if !namesPolicyChain(chain.Name) {
			err = errors.Join(err, removeJumps(conn, chain))
		}
	}
	// In small batches, as there is a chain for each pod and policy; and none can go while another leads to it.
	err = errors.Join(err, conn.Flush())
	for _, remove := range []func(*nftables.Chain){conn.FlushChain, conn.DelChain} {
		for _, chain := range chains {
			if namesPolicyChain(chain.Name) {
				remove(chain)
				err = errors.Join(err, conn.Flush())
			}
		}
	}
	sets, _ := netlink.IpsetListAll() // A kernel that cannot list them has none.
	for _, set := range sets {
		if slices.ContainsFunc(policySetPrefixes, func(prefix string) bool { return strings.HasPrefix(set.SetName, prefix) }) {
			err = errors.Join(err, netlink.IpsetDestroy(set.SetName))
		}
	}
	return err
}

// ClosesNewPods reports whether kube-router has made the set by which it shuts out pods that have no rules yet.
func ClosesNewPods() bool {
	_, err := netlink.IpsetList(localPodsSet)
	return err == nil
}

// removeJumps deletes kube-router's rules from a chain that others use too.
func removeJumps(conn *nftables.Conn, chain *nftables.Chain) error {
	rules, err := conn.GetRules(chain.Table, chain)
	for _, rule := range rules {
		if slices.ContainsFunc(rule.Exprs, isPolicyJump) {
			err = errors.Join(err, conn.DelRule(rule))
		}
	}
	return err
}

func isPolicyJump(step expr.Any) bool {
	verdict, isVerdict := step.(*expr.Verdict)
	return isVerdict && namesPolicyChain(verdict.Chain)
}
