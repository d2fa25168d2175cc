package apply

import (
	"maps"
	"slices"
	"sync"
	"time"

	"slipway/internal/cluster/plan"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

// nodeChange is what came of changing one node in this apply.
type nodeChange struct {
	plan.NodeChange
	id                 int
	pool               string
	pace               plan.Pace
	changed, unhealthy bool
	// excused lists the checks that failed on the node before, and still do.
	excused []string
	// seenWell is when the node last passed a look with its change.
	seenWell time.Time
}

// undoLog holds what a failed rollout takes back. It hands out copies.
type undoLog struct {
	mu     sync.Mutex
	lastID int
	nodes  []nodeChange
	// boots holds, by pool, the boot records that were overwritten.
	boots map[string]protocol.Boot
	// payloads are those that a change in place has stored.
	payloads []*revision.Revision
}

func newUndoLog() *undoLog { return &undoLog{boots: map[string]protocol.Boot{}} }

// begin returns the id of a new entry.
func (u *undoLog) begin(part plan.NodeChange, pool string, pace plan.Pace) int {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.lastID++
	u.nodes = append(u.nodes, nodeChange{NodeChange: part, id: u.lastID, pool: pool, pace: pace})
	return u.lastID
}

func (u *undoLog) update(id int, change func(*nodeChange)) {
	u.mu.Lock()
	defer u.mu.Unlock()
	change(&u.nodes[slices.IndexFunc(u.nodes, func(c nodeChange) bool { return c.id == id })])
}

// forget is for a node that was left as it was, and has its turn again.
func (u *undoLog) forget(id int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.nodes = slices.DeleteFunc(u.nodes, func(c nodeChange) bool { return c.id == id })
}

// commit keeps all that has been changed so far.
func (u *undoLog) commit() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.nodes, u.payloads, u.boots = nil, nil, map[string]protocol.Boot{}
}

func (u *undoLog) changes() []nodeChange {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.nodes)
}

func (u *undoLog) noteBoot(earlier protocol.Boot) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.boots[earlier.Pool] = earlier
}

func (u *undoLog) notePayload(r *revision.Revision) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.payloads = append(u.payloads, r)
}

func (u *undoLog) stored() (map[string]protocol.Boot, []*revision.Revision) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return maps.Clone(u.boots), slices.Clone(u.payloads)
}
