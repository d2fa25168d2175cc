package clustertest

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

// What happens to a cluster without Slipway.

// Nodes lists the names of a pool's machines.
func (w *World) Nodes(pool string) (names []string) {
	w.do(func() {
		for _, m := range w.sortedMachines() {
			if m.Pool == pool {
				names = append(names, m.Name)
			}
		}
	})
	return names
}

// SetPower switches a machine on or off.
func (w *World) SetPower(node string, on bool) {
	w.do(func() {
		if m := w.machines[node]; !on && w.votes(m) {
			m.missedSince = w.etcdNow()
		}
		w.machines[node].Running = on
		w.machines[node].wasAway = true
		w.machines[node].boots++
	})
	w.Settle()
}

// Die switches a machine off. Unlike SetPower it does not wait, so its Node is Ready for a while yet.
func (w *World) Die(node string) {
	w.do(func() {
		m := w.machines[node]
		m.Running, m.wasAway, m.readyUntil = false, true, w.after(50*time.Second)
	})
}

// EditByHand changes one of a node's managed files.
func (w *World) EditByHand(node, path string) {
	w.do(func() {
		m := w.machines[node]
		m.facts.Edited = maps.Collect(maps.All(m.facts.Edited))
		m.facts.Edited[path] = revision.Found{Content: []byte("by hand"), Mode: 0o644}
	})
}

// Summarize has each worker's agent look at its node, and write the Summary.
func (w *World) Summarize() {
	w.do(func() {
		for _, m := range w.sortedMachines() {
			if node := w.objects[nodeKey(m.Name)]; node != nil && !m.isControlPlane() {
				summary, _ := json.Marshal(m.observation().Summarize(time.Now()))
				w.put(node.merged(map[string]any{"metadata": map[string]any{"annotations": map[string]any{protocol.SummaryAnnotation: string(summary)}}}))
			}
		}
	})
}

// Override adds a drop-in to one of a node's units.
func (w *World) Override(node, path string) {
	w.do(func() { w.machines[node].overrides = []string{path} })
}

// Expire lets kubelet's certificate run out.
func (w *World) Expire(node string) { w.do(func() { w.machines[node].expired = true }) }

// BreakChecks makes a check fail on a node, whatever its Revision.
func (w *World) BreakChecks(node string) { w.do(func() { w.machines[node].failsChecks = true }) }

// LoseEtcdData removes a member's data directory. Its etcd stays down.
func (w *World) LoseEtcdData(node string) { w.do(func() { w.machines[node].lostEtcdData = true }) }

// StartEmptyEtcd is LoseEtcdData for a founder that still has the manifest of 0.2.
func (w *World) StartEmptyEtcd(node string) {
	w.do(func() { w.machines[node].lostEtcdData, w.machines[node].startedEmptyEtcd = true, true })
}

// LoseAgent removes the link to a node's agent.
func (w *World) LoseAgent(node string) { w.do(func() { w.machines[node].agent = "" }) }

// LoseIdentity removes a node's agent and identity. Its kubelet and pods run on.
func (w *World) LoseIdentity(node string) {
	w.do(func() { w.machines[node].agent, w.machines[node].identity = "", protocol.Identity{} })
}

// Reinstall leaves a machine with nothing on its disk. With isForeign, it then joins a cluster of somebody else.
func (w *World) Reinstall(node string, isForeign bool) {
	w.do(func() {
		w.machines[node] = &machine{Machine: w.machines[node].Machine, current: &revision.Revision{}, isForeign: isForeign}
		w.dropBackups(w.machines[node])
		w.remove(podKey(node))
		maps.DeleteFunc(w.data, func(_ objectKey, stored datum) bool { return stored.node == node })
	})
}

// JoinLike has a node that is enrolled finish its first boot, with another's Revision.
func (w *World) JoinLike(node, other string) {
	w.do(func() {
		w.machines[node].current, w.machines[node].facts = w.machines[other].current, w.machines[other].facts
	})
}

// CopyState returns what puts the state back as it is now.
func (w *World) CopyState() (putBack func(*World)) {
	w.do(func() {
		record, keys := w.record, w.keys
		putBack = func(w *World) { w.do(func() { w.record, w.keys = record, keys }) }
	})
	return putBack
}

// SetStore has a member's agent report that of its data.
func (w *World) SetStore(node string, store protocol.Store) {
	w.do(func() { w.machines[node].etcdStore = &store })
}

// BreakAPI stops every API server, until its node's next change.
func (w *World) BreakAPI() {
	w.do(func() {
		for _, m := range w.machines {
			m.apiPaused = true
		}
	})
}

// Downgrade gives a node an agent of another protocol, and no key for orders.
func (w *World) Downgrade(node string) {
	w.do(func() {
		m := w.machines[node]
		m.store = slices.DeleteFunc(slices.Clone(m.store), func(file string) bool { return file == paths.AgentBinaryPath(m.agent) })
		m.agent, m.orderKey, m.speaksOtherProtocol = "", nil, true
	})
}

// ScaleUp adds instances as an autoscaler or Karpenter does, and waits until they have joined.
func (w *World) ScaleUp(pool string, more int) {
	w.do(func() {
		if g, exists := w.groups[pool]; exists {
			g.desired = min(g.desired+more, g.most)
			w.groups[pool] = g
			return
		}
		for range more {
			w.launch(pool)
		}
	})
	time.Sleep(10 * time.Second)
}

// Put stores an object, given as YAML, over what is there.
func (w *World) Put(yaml string) {
	w.do(func() {
		patch := parse("%s", yaml)
		w.runStorage(w.put(w.runController(w.objects[patch.key()].merged(patch).clone())))
	})
}

// Delete removes an object.
func (w *World) Delete(kind, namespace, name string) {
	w.do(func() { w.remove(objectKey{kind, namespace, name}) })
}

// Field returns one of an object's; nil if either is missing.
func (w *World) Field(kind, namespace, name string, path ...string) (value any) {
	w.do(func() { value = w.objects[objectKey{kind, namespace, name}].at(path...) })
	return value
}

// OfferUpdates gives a node's sources newer packages.
func (w *World) OfferUpdates(node string, names ...string) {
	w.do(func() {
		m := w.machines[node]
		for _, name := range names {
			m.updates = append(slices.Clip(m.updates), protocol.Package{Name: name, From: "1", To: "2"})
		}
	})
}

// BreakAtBoot has a node fail a check from its next boot on; or, with false, mends it.
func (w *World) BreakAtBoot(node string, breaks bool) {
	w.do(func() { w.machines[node].breaksAtBoot, w.machines[node].failsChecks = breaks, false })
}

// Boots returns, by node, the id of its machine's present boot: the machine's number, and how often it has rebooted.
func (w *World) Boots() map[string]string {
	boots := map[string]string{}
	w.do(func() {
		for name, m := range w.machines {
			boots[name] = m.bootID()
		}
	})
	return boots
}

// MachinesMade counts all that there have been.
func (w *World) MachinesMade() (count int) {
	w.do(func() { count = w.made })
	return count
}
