package network

import (
	"slices"
	"strings"
)

// kube-router enforces NetworkPolicies with chains in iptables' filter table, and with ipsets.
var (
	policyChainPrefixes = []string{"KUBE-ROUTER-", "KUBE-POD-FW-", "KUBE-NWPLCY-"}
	policySetPrefixes   = []string{"KUBE-SRC-", "KUBE-DST-", localPodsSet}
)

const localPodsSet = "kube-router-local-pods"

func namesPolicyChain(text string) bool {
	return slices.ContainsFunc(policyChainPrefixes, func(prefix string) bool { return strings.Contains(text, prefix) })
}
