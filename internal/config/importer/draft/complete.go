package draft

import (
	"fmt"

	"slipway/internal/node/revision"
)

func placeholder(value any, advice string) *Node { return Of(value).Todo("a placeholder; " + advice) }

// complete gives what the sources lack, and a spec needs, a marked placeholder.
func (d *Draft) complete() {
	d.root.fields["spec"] = d.Spec // It is tidied away while empty.
	d.root.At("metadata").Default("name", placeholder("imported", "name the cluster"))
	switch d.Provider {
	case "aws", "eks":
		d.completeCloud()
	case "ssh":
		d.Spec.At("provider", "ssh").Set("user", "root")
		listHosts(d.ControlPlane(), revision.ControlPlanePool)
		for _, pool := range d.Pools() {
			listHosts(pool, pool.name())
		}
		if len(d.ControlPlane().Get("hosts").Items()) > 1 && d.ControlPlane().Get("endpoint", "virtualIP") == nil {
			d.ControlPlane().At("endpoint").Default("name", placeholder("api.invalid", "give a DNS name that has all control-plane hosts, or a virtualIP"))
		}
	}
}

// listHosts turns a pool's size into that many names that lead nowhere.
func listHosts(pool *Node, name string) {
	const mostListed = 20
	size := Of(Map{"count": pool.Get("count"), "min": pool.Get("min")})
	var hosts []string
	for i := range min(max(size.Get("count").Int(), size.Get("min").Int(), 1), mostListed) {
		hosts = append(hosts, fmt.Sprintf("%s-%d.invalid", name, i+1))
	}
	pool.Default("hosts", placeholder(hosts, "list Debian or Ubuntu hosts that are in no cluster"))
	for _, f := range size.origins() {
		f.Because("on ssh a pool's size is its list of hosts")
	}
	for _, key := range []string{"count", "min", "max"} {
		delete(pool.fields, key)
	}
}
