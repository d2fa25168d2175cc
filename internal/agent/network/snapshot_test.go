package network

import "testing"

func TestOnlyTablesThatChangedAreRestored(t *testing.T) {
	old := &Snapshot{Proxied: true, Tables: map[string]string{"ip same": "same\n", "ip edited": "old rules\n", "inet lost": "lost rules\n"}}
	now := &Snapshot{Proxied: true, Tables: map[string]string{"ip same": "same\n", "ip edited": "new rules\n", "ip added": "drop\n"}}
	if got, want := old.nftScript(now), "delete table ip added\ndelete table ip edited\nlost rules\nold rules\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := old.nftScript(&Snapshot{Tables: old.Tables}), "add table ip kube-proxy\ndelete table ip kube-proxy\n"; got != want {
		t.Errorf("with kube-proxy's rules lost: got %q, want %q", got, want)
	}
}

func TestTheRulesOfPoliciesAreNoPartOfASnapshot(t *testing.T) {
	got := withoutCounters("*filter\n:INPUT ACCEPT [1:2]\n:KUBE-POD-FW-AB - [0:0]\n-A INPUT -j KUBE-ROUTER-INPUT\n-A INPUT -j OURS\n-A KUBE-NWPLCY-TAIL -j ACCEPT\nCOMMIT\n")
	if want := "*filter\n:INPUT ACCEPT [0:0]\n-A INPUT -j OURS\nCOMMIT\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestANewTableOfIPTablesIsEmptied(t *testing.T) {
	const nat = "*nat\n:PREROUTING ACCEPT [0:0]\n-A PREROUTING -j OURS\nCOMMIT\n"
	old := &Snapshot{IPTables: withoutCounters("# Generated at noon\n*nat\n:PREROUTING ACCEPT [7:420]\n-A PREROUTING -j OURS\nCOMMIT\n")}
	now := &Snapshot{IPTables: "*filter\n:FORWARD DROP [0:0]\n:WALL - [0:0]\n-A FORWARD -j WALL\nCOMMIT\n" + nat}
	if got, want := old.iptablesScript(now), nat+"*filter\n:FORWARD ACCEPT [0:0]\nCOMMIT\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if !belongsToIPTables("ip nat", nat) || belongsToIPTables("inet nat", nat) || belongsToIPTables("ip filter", nat) {
		t.Error("only ip nat is iptables' own")
	}
}
