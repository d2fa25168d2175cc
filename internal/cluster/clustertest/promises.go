package clustertest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"slipway/internal/cluster/plan"
	"slipway/internal/effect"
	"slipway/internal/node/protocol"
)

// The promises are held against what a plan prints, never against the Work that its executors get.

func (w *World) violate(format string, args ...any) {
	w.violations = append(w.violations, fmt.Sprintf(format, args...))
}

// demand notes an effect that no step of the plan names.
func (w *World) demand(p *plan.Plan, effect string, names func(plan.Step) bool) {
	if p == nil || !slices.ContainsFunc(p.Steps, names) {
		w.violate("the plan did not name %s", effect)
	}
}

func hasLine(step plan.Step, what string) bool {
	return slices.ContainsFunc(step.Changes, func(line effect.Effect) bool { return line.What == what })
}

func isRestore(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Steps, func(step plan.Step) bool { return step.Subject == "old machines" })
}

func acts(step plan.Step, node string, actions ...plan.Action) bool {
	return slices.Contains(step.Nodes, node) && slices.Contains(actions, step.Action)
}

func makes(node string) func(plan.Step) bool {
	return func(step plan.Step) bool { return acts(step, node, plan.Add, plan.Recreate) }
}

// destroys lets a step that adds a node take away only the remains that it names. A successor that failed goes with the step that made it.
func (w *World) destroys(node string) func(plan.Step) bool {
	return func(step plan.Step) bool {
		hasRemains := hasLine(step, "what is left of "+node) && (w.machines[node] == nil || w.machines[node].identity.ClusterUID == "")
		return acts(step, node, plan.Recreate, plan.Remove) || hasLine(step, "machine "+node) || hasRemains || w.dropsSuccessor(step, node)
	}
}

func (w *World) dropsSuccessor(step plan.Step, node string) bool {
	return w.launchedUnder[node] == w.command.plan && (hasLine(step, "each node's successor") || hasLine(step, "the first successor"))
}

func launches(step plan.Step, pool string) bool {
	return step.Subject == "new nodes of "+pool || (step.Pool == pool && (step.Action == plan.Add || step.Action == plan.Recreate))
}

func setsNewNodesOf(pool string) func(plan.Step) bool {
	return func(step plan.Step) bool { return launches(step, pool) || hasLine(step, "boot records") }
}

func stores(pool, id string) func(plan.Step) bool {
	return func(step plan.Step) bool {
		return hasLine(step, "Revision "+pool+"-"+id) || hasLine(step, "the Revision of "+pool) || (step.Pool == pool && step.Action == plan.Recreate)
	}
}

func unstores(name string) func(plan.Step) bool {
	return func(step plan.Step) bool {
		return hasLine(step, "Revision "+name) || hasLine(step, "every other stored Revision")
	}
}

// changes reports whether a step is one that changes the machine in place.
func changes(step plan.Step, m *machine) bool {
	finishes := func(line effect.Effect) bool {
		return line.What == "node "+m.Name && strings.HasSuffix(line.Note, "the new one is finished")
	}
	return acts(step, m.Name, plan.Change, plan.Add) || slices.ContainsFunc(step.Changes, finishes) || hasLine(step, "order for "+m.Name) ||
		(launches(step, m.Pool) && hasLine(step, "nodes launched before this step"))
}

func (w *World) noteOrder(node string, order protocol.Order) {
	w.orderedBy[fmt.Sprint(node, order.Sequence)] = w.command.plan
}

// demandCost holds what an agent is about to do against the plan of its order, however long ago that was.
func (w *World) demandCost(m *machine, order protocol.Order, cost protocol.Limit) {
	p := w.orderedBy[fmt.Sprint(m.Name, order.Sequence)]
	isLeft := order.Agent == "" && order.Limit.AnyRestart // It was left for a node that was away.
	isUndoing := m.previous != nil && order.Revision == m.previous.ID && order.Undoes
	w.demand(p, fmt.Sprintf("a change to %s that costs %+v", m.Name, cost), func(step plan.Step) bool {
		switch {
		case !changes(step, m):
			return false
		case cost.Reboot:
			return !plan.Reboot.Exceeds(step.Disruption)
		case isUndoing || p.New || !plan.Reboot.Exceeds(step.Disruption):
			return true
		case len(cost.Restarts) > 0 || cost.Stops:
			isNamed := func(name string) bool { return slices.Contains(step.Restarts, name) }
			return step.Disruption == plan.Restart && (isLeft || len(slices.DeleteFunc(slices.Clone(cost.Restarts), isNamed)) == 0)
		default:
			return true
		}
	})
}

func (w *World) serves(m *machine) bool { return m.facts.Joined && m.isUp() && !w.isCordoned(m.Name) }

func (w *World) serving(pool string) int {
	return w.count(func(m *machine) bool { return m.Pool == pool && w.serves(m) })
}

// disturb makes a change that may take a node away, and checks that the cluster could do without it.
func (w *World) disturb(m *machine, what string, needsDrain bool, change func()) {
	hadQuorum, served, hadPod := w.hasQuorum(), w.serving(m.Pool), m.isUp() && !m.steppedDown && w.objects[podKey(m.Name)] != nil
	change()
	if w.command != nil && w.command.plan != nil && (w.command.plan.New || w.command.Force) {
		return
	}
	if needsDrain && hadPod {
		w.violate("%s %s with its pods on it", m.Name, what)
	}
	// One or two members have no quorum to keep.
	if hadQuorum && !w.hasQuorum() && len(w.etcd) > 2 {
		w.violate("etcd lost its quorum when %s %s", m.Name, what)
	}
	if now := w.serving(m.Pool); now < served && now < w.floors[m.Pool] {
		w.violate("only %d nodes of %s served once %s %s, not %d", now, m.Pool, m.Name, what, w.floors[m.Pool])
	}
}

func (w *World) demandWrite(stored, next object) {
	key, p := next.key(), w.command.plan
	pool, isPoolRight := strings.CutPrefix(key.name, "pool-")
	switch {
	case key.kind == "Event": // It is a record, like the history.
	case key.kind == "Node":
		w.demandNodeWrite(stored, next)
	case key.kind == "Secret" && key.namespace == protocol.Namespace:
		pool := next.meta().GetLabels()[protocol.PoolLabel]
		w.demand(p, "storing "+key.String(), stores(pool, strings.TrimPrefix(key.name, pool+"-")))
	case key.name == "slipway-removed-nodes": // It is part of a removal, so it may name no machine that is there.
		for name := range w.machines {
			if strings.Contains(fmt.Sprint(next.at("spec")), `"system:node:`+name+`"`) {
				w.violate("the API refuses %s, which was not removed", name)
			}
		}
	case isPoolRight:
		w.demand(p, "writing "+key.String(), func(step plan.Step) bool {
			return step.Subject == "stored Revisions" || (step.Pool == pool && step.Action == plan.Change)
		})
	default:
		w.demand(p, "writing "+key.String(), func(step plan.Step) bool {
			isAccess := key.kind != "ConfigMap" && hasLine(step, "its namespace, and the rights of nodes")
			isCore := key.namespace == "kube-system" && hasLine(step, "coredns")
			// A manifest may leave its namespace out.
			return hasLine(step, key.String()) || hasLine(step, key.kind+" "+key.name) || isAccess || isCore
		})
	}
}

func (w *World) demandNodeWrite(stored, next object) {
	name, p := next.key().name, w.command.plan
	m := w.machines[name]
	if text := next.annotations()[protocol.OrderAnnotation]; text != stored.annotations()[protocol.OrderAnnotation] {
		var order protocol.Order
		if err := json.Unmarshal([]byte(text), &order); err != nil {
			w.violate("the order for %s is damaged", name)
		}
		w.noteOrder(name, order)
		w.demand(p, "an order for "+name, func(step plan.Step) bool { return m != nil && changes(step, m) })
	}
	if next.at("spec", "unschedulable") == true && !w.isCordoned(name) && m != nil {
		w.demandDrain(m)
		w.disturb(m, "was cordoned", false, func() { w.put(next) })
	}
	if !reflect.DeepEqual(stored.meta().GetLabels(), next.meta().GetLabels()) || !reflect.DeepEqual(stored.at("spec", "taints"), next.at("spec", "taints")) {
		w.demand(p, "labels or taints of "+name, func(step plan.Step) bool { return acts(step, name, plan.Mark) || launches(step, m.Pool) })
	}
}

func (w *World) demandDrain(m *machine) {
	w.demand(w.command.plan, "draining "+m.Name, func(step plan.Step) bool {
		return step.Drains && (slices.Contains(step.Nodes, m.Name) || changes(step, m) || w.dropsSuccessor(step, m.Name))
	})
}

func (w *World) demandDeletion(stored object) {
	key, p := stored.key(), w.command.plan
	node, _ := stored.at("spec", "nodeName").(string)
	isStale := func(step plan.Step) bool { return step.Subject == "the backup's Nodes" }
	switch {
	case key.kind == "Pod" && isRestore(p) && stored.at("spec", "serviceAccountName") != nil:
		w.demand(p, "deleting "+key.String(), func(step plan.Step) bool { return hasLine(step, "pods that call the API") })
	case key.kind == "Pod" && w.machines[node] != nil:
		w.demandDrain(w.machines[node])
	case key.kind == "Pod":
		w.demand(p, "deleting "+key.String(), isStale)
	case key.kind == "Node":
		w.demand(p, "deleting "+key.String(), func(step plan.Step) bool {
			return w.destroys(key.name)(step) || (isStale(step) && w.machines[key.name] == nil)
		})
	case key.kind == "Secret" && key.namespace == protocol.Namespace:
		w.demand(p, "deleting "+key.String(), unstores(key.name))
	case strings.HasPrefix(key.name, "pool-"):
		w.demand(p, "deleting "+key.String(), func(step plan.Step) bool { return step.Subject == "stored Revisions" })
	case key.kind == "PersistentVolumeClaim":
		w.lose(p, key.String(), "the data of claim "+key.namespace+"/"+key.name)
	default:
		w.demand(p, "deleting "+key.String(), func(step plan.Step) bool { return hasLine(step, key.String()) })
	}
}
