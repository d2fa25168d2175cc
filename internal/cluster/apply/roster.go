package apply

import (
	"slices"
	"sync"
	"time"

	"slipway/internal/cluster/live"
	"slipway/internal/cluster/plan"
	"slipway/internal/node/protocol"
)

// node is a node as the run has left it so far.
type node struct {
	plan.Node
	// began is when its turn did.
	began time.Time
	// isFresh is set once this run has booted it, and isProved once it has then passed the checks of workloads.
	isFresh, isProved bool
	// staysCordoned is set if it takes pods only after those.
	staysCordoned bool
	// order is the one that it has been given the programs for. hasOrder is set once one waits for it in the API.
	order    protocol.Order
	hasOrder bool
}

func (n *node) setAbsent() {
	n.Node.Node = live.NodeOn(n.Machine, live.Absent)
	n.isFresh, n.isProved = false, false
}

type nodes []node

func (all nodes) live() (list live.Nodes) {
	for _, n := range all {
		list = append(list, n.Node.Node)
	}
	return list
}

// roster holds the nodes for steps that run at the same time. It hands out copies.
type roster struct {
	mu    sync.Mutex
	nodes nodes
	index map[string]int
}

func newRoster(planned []plan.Node) *roster {
	r := &roster{index: map[string]int{}}
	for _, n := range planned {
		r.put(node{Node: n})
	}
	return r
}

// put adds a node, or takes the place of the one of its name.
func (r *roster) put(n node) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i, known := r.index[n.Name]; known {
		r.nodes[i] = n
		return
	}
	r.index[n.Name] = len(r.nodes)
	r.nodes = append(r.nodes, n)
}

// update changes a node, and returns it as it then is.
func (r *roster) update(name string, change func(*node)) node {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, isKnown := r.index[name]
	if !isKnown {
		panic("the plan has no node " + name) // Any other node in its place could be drained or destroyed.
	}
	n := &r.nodes[i]
	change(n)
	return *n
}

func (r *roster) get(name string) node { return r.update(name, func(*node) {}) }

func (r *roster) where(keep func(node) bool) nodes {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.nodes), func(n node) bool { return !keep(n) })
}

// members returns the nodes that a pool is to have.
func (r *roster) members(pool string) nodes {
	return r.where(func(n node) bool { return n.Stays && n.Pool == pool })
}

// fresh returns the nodes that this run has booted.
func (r *roster) fresh() live.Nodes { return r.where(func(n node) bool { return n.isFresh }).live() }
