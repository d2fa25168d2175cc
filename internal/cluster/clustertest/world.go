// Package clustertest simulates a cluster under the real observer, planner and executors: a
// provider, agents, etcd and a Kubernetes API. It notes whatever breaks one of Slipway's promises.
// Its clock is that of a synctest bubble.
package clustertest

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"slipway/internal/cluster/plan"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
	"slipway/internal/provider"
	"slipway/internal/seal"
)

// World is all that lies outside the CLI.
type World struct {
	mu sync.Mutex
	contents
	// changed is closed, and made anew, whenever an agent has something to report.
	changed chan struct{}
	// watches are those on Nodes.
	watches    []*watch
	command    *command
	violations []string
}

// contents is what Clone copies. What its maps point to is replaced, never changed, but for machines.
type contents struct {
	record   []byte
	history  []byte
	inputs   map[string][]byte
	keys     pki.Keys
	sealedTo seal.To
	// backups holds those of the state and of all machines. keptKeys holds the keys beside the former.
	backups  map[fileOn][]byte
	keptKeys map[string][]byte
	// addresses holds those of the hosts on ssh.
	addresses map[string]string

	machines map[string]*machine
	// serial numbers machines and versions of objects.
	serial int
	made   int
	// etcd holds the names of its members, by address. objects is its data.
	etcd    map[string]string
	objects map[objectKey]object
	// data holds what workloads have stored, by claim.
	data map[objectKey]datum
	// launchedUnder holds the plan that was running when a group launched each machine.
	launchedUnder map[string]*plan.Plan
	// allowed holds the plans that were run with consent to lose data.
	allowed map[*plan.Plan]bool
	// secretsUnder lists the keys under which Secrets may be stored.
	secretsUnder []string
	// hosted is set once a cloud runs the control plane.
	hosted bool

	stacks   map[string]string
	groups   map[string]group
	boots    map[string]protocol.Boot
	payloads map[[2]string]*revision.Revision
	files    map[string]bool

	// compiled holds specs by their text. Clones share it.
	compiled map[string]compiled
	// orderedBy holds the plan under which each order was given.
	orderedBy map[string]*plan.Plan
	// floors holds how many nodes of each pool must go on serving.
	floors map[string]int
}

// machine is a machine with its agent.
type machine struct {
	provider.Machine
	credentials
	identity protocol.Identity
	agent    string
	orderKey protocol.PublicKey
	store    []string
	// snapshot and revoked are what a restore has sent.
	snapshot, revoked []byte
	briefing          protocol.Briefing
	// controlPlane lists the members' addresses, as the node last heard them.
	controlPlane []string
	// missedSince is a member's data, if it has been off since.
	missedSince *etcdData
	etcdStore   *protocol.Store
	// serial tells it from an earlier machine on the same host.
	serial int

	current, previous *revision.Revision
	facts             revision.Facts
	overrides         []string
	report            protocol.Report
	boots             int
	acknowledged      int64
	// updates are the packages that are newer in its sources. awaitsReboot is set once a kernel among them is installed.
	updates      []protocol.Package
	awaitsReboot bool
	job          *job
	// readyUntil is when the API sees that it has died.
	readyUntil time.Time
	// firstBootAt is when an instance of a group reads its boot record.
	firstBootAt time.Time

	rebooting, etcdPaused, apiPaused, steppedDown bool
	// registered is set once kubelet has made its Node. It does that once in each start.
	registered bool
	// wasAway is set once it has been switched off.
	wasAway bool
	// isForeign says that its host has been put to another use.
	isForeign bool
	// expired says that kubelet's certificate has run out.
	expired bool
	// failsChecks says that a check fails on it whatever its Revision.
	failsChecks bool
	// speaksOtherProtocol is about its service. isLent says that it has the CLI's agent beside that.
	speaksOtherProtocol, isLent bool
	// lostEtcdData says that its member's directory is gone. startedEmptyEtcd says that it then founded a cluster of its own.
	lostEtcdData, startedEmptyEtcd bool
	// breaksAtBoot sets failsChecks with its next boot.
	breaksAtBoot bool
}

// NewWorld returns one with no cluster.
func NewWorld() *World {
	return &World{changed: make(chan struct{}), contents: contents{
		machines: map[string]*machine{}, etcd: map[string]string{}, objects: map[objectKey]object{}, stacks: map[string]string{},
		groups: map[string]group{}, boots: map[string]protocol.Boot{}, payloads: map[[2]string]*revision.Revision{}, files: map[string]bool{},
		data: map[objectKey]datum{}, allowed: map[*plan.Plan]bool{}, launchedUnder: map[string]*plan.Plan{},
		backups: map[fileOn][]byte{}, keptKeys: map[string][]byte{}, addresses: map[string]string{},
		inputs: map[string][]byte{}, compiled: map[string]compiled{}, orderedBy: map[string]*plan.Plan{}}}
}

// Clone returns a copy of a world that has settled.
func (w *World) Clone() *World {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := w.contents
	c.etcd, c.objects, c.stacks, c.groups = maps.Clone(c.etcd), maps.Clone(c.objects), maps.Clone(c.stacks), maps.Clone(c.groups)
	c.boots, c.payloads, c.files, c.orderedBy = maps.Clone(c.boots), maps.Clone(c.payloads), maps.Clone(c.files), maps.Clone(c.orderedBy)
	c.data, c.inputs, c.machines = maps.Clone(c.data), maps.Clone(c.inputs), map[string]*machine{}
	c.backups, c.keptKeys, c.addresses = maps.Clone(c.backups), maps.Clone(c.keptKeys), maps.Clone(c.addresses)
	c.allowed, c.launchedUnder = maps.Clone(c.allowed), maps.Clone(c.launchedUnder)
	for name, m := range w.machines {
		c.machines[name] = new(*m)
		if m.job != nil {
			c.machines[name].job = new(*m.job)
		}
	}
	return &World{contents: c, changed: make(chan struct{})}
}

// Settle lets agents and groups finish what they can.
func (w *World) Settle() {
	time.Sleep(time.Minute)
	synctest.Wait()
}

// do changes the world, and lets all that follows at once happen.
func (w *World) do(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.step()
}

func (w *World) after(delay time.Duration) time.Time {
	time.AfterFunc(delay, func() { w.do(func() {}) })
	return time.Now().Add(delay)
}

func (w *World) step() {
	w.runGroups()
	for _, m := range w.sortedMachines() {
		w.runAgent(m)
	}
	w.runKubelets()
	close(w.changed)
	w.changed = make(chan struct{})
}

func (w *World) sortedMachines() []*machine {
	var machines []*machine
	for _, name := range slices.Sorted(maps.Keys(w.machines)) {
		machines = append(machines, w.machines[name])
	}
	return machines
}

func (w *World) count(keep func(*machine) bool) int {
	return len(slices.DeleteFunc(w.sortedMachines(), func(m *machine) bool { return !keep(m) }))
}

func (m *machine) isUp() bool           { return m.Running && !m.rebooting }
func (m *machine) isControlPlane() bool { return m.Pool == revision.ControlPlanePool }
func (m *machine) bootID() string       { return fmt.Sprint("machine", m.serial, "-", m.boots) }

func (w *World) votes(m *machine) bool {
	return w.etcd[m.Address] == m.Name && m.isUp() && !m.etcdPaused && !m.lostEtcdData && m.current.ID != ""
}

func (w *World) hasQuorum() bool { return w.count(w.votes) > len(w.etcd)/2 }

func (w *World) apiIsUp() bool {
	return w.hosted || (w.hasQuorum() && w.count(func(m *machine) bool { return w.votes(m) && !m.apiPaused && !m.steppedDown }) > 0)
}
