package apply_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	sim "slipway/internal/cluster/clustertest"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
)

var seeds = flag.Int("seeds", 3, "how many random histories the property test goes through")

// turn is one event in a cluster's history.
type turn struct {
	name string
	// before happens to the world first, and after once the command has ended.
	before, after func(*sim.World)
	command       sim.Command
	// mayFail is set if the command need not succeed, even with no fault.
	mayFail bool
	// goal is the spec that one more apply must reach.
	goal sim.Spec
}

// history makes random turns.
type history struct {
	*rand.Rand
	spec  sim.Spec
	count int
}

func (h *history) fresh() string {
	h.count++
	return fmt.Sprint("v", h.count)
}

// edit returns the spec with one of its pools changed.
func (h *history) edit(change func(*sim.Spec, *sim.Pool)) sim.Spec {
	next := h.spec
	next.Pools = slices.Clone(next.Pools)
	change(&next, &next.Pools[0])
	return next
}

func applying(name string, next sim.Spec) turn {
	return turn{name: name, command: sim.Command{Spec: next}, goal: next}
}

func (h *history) pick(names []string) string { return names[h.IntN(len(names))] }

var turns = []func(*history, *sim.World) turn{
	func(h *history, _ *sim.World) turn {
		return applying("the control plane grows or shrinks", h.edit(func(s *sim.Spec, _ *sim.Pool) { s.ControlPlane.Count = 4 - s.ControlPlane.Count }))
	},
	func(h *history, _ *sim.World) turn {
		return applying("an upgrade", h.edit(func(s *sim.Spec, p *sim.Pool) { s.Upgraded, p.Unit = true, h.fresh() }))
	},
	func(h *history, _ *sim.World) turn {
		return applying("a secret rotates, with reboots", h.edit(func(s *sim.Spec, p *sim.Pool) {
			p.Secret, p.BootFile, s.ControlPlane.BootFile = h.fresh(), h.fresh(), h.fresh()
		}))
	},
	func(h *history, _ *sim.World) turn {
		return applying("machines are replaced", h.edit(func(s *sim.Spec, p *sim.Pool) { p.UserData, s.ControlPlane.UserData = h.fresh(), h.fresh() }))
	},
	func(h *history, _ *sim.World) turn {
		return applying("pools, labels and add-ons come and go", h.edit(func(s *sim.Spec, p *sim.Pool) {
			p.Count, p.Label = 5-p.Count, h.fresh()
			s.Pools = []sim.Pool{*p, {Name: "spare-" + h.fresh(), Count: 1, Secret: h.fresh()}}
			s.Addon = []string{fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}", h.fresh())}
		}))
	},
	func(h *history, w *sim.World) turn {
		file := h.pick([]string{sim.Bad, sim.BadLater, sim.Bad + " on " + w.Nodes("web")[1]})
		bad := h.edit(func(s *sim.Spec, p *sim.Pool) {
			s.Flag, p.File, p.Secret, p.BootFile = "9h", file, h.fresh(), h.fresh()
		})
		return turn{name: "a revert: " + file, command: sim.Command{Spec: bad}, mayFail: true, goal: h.spec}
	},
	func(h *history, w *sim.World) turn {
		next := h.edit(func(_ *sim.Spec, p *sim.Pool) { p.Unit, p.Secret = h.fresh(), h.fresh() })
		return turn{name: "a restore", command: sim.Command{Spec: next, Restore: w.Backup()}, goal: next}
	},
	func(h *history, w *sim.World) turn {
		t := applying("reboots while a member is down", h.edit(func(s *sim.Spec, _ *sim.Pool) { s.ControlPlane.BootFile = h.fresh() }))
		down := h.pick(w.Nodes(revision.ControlPlanePool))
		t.before, t.after = func(w *sim.World) { w.SetPower(down, false) }, func(w *sim.World) { w.SetPower(down, true) }
		t.mayFail = true
		return t
	},
	func(h *history, w *sim.World) turn {
		t := applying("hand edits that the plan did not see", h.edit(func(_ *sim.Spec, p *sim.Pool) { p.File = h.fresh() }))
		away, edited := w.Nodes("web")[0], w.Nodes("web")[1]
		t.before = func(w *sim.World) {
			w.EditByHand(away, sim.BootFile)
			w.SetPower(away, false)
		}
		t.after, t.mayFail = func(w *sim.World) { w.SetPower(away, true) }, true
		if h.IntN(2) == 0 {
			t.command.Meanwhile = func(w *sim.World) { w.EditByHand(edited, sim.BootFile) }
		}
		return t
	},
	func(h *history, w *sim.World) turn {
		if h.spec.Provider != "aws" {
			node := h.pick(slices.Concat(w.Nodes("web"), w.Nodes(revision.ControlPlanePool)))
			return turn{name: "node replace " + node, command: sim.Command{Spec: h.spec, Replace: node}, goal: h.spec}
		}
		t := applying("a pool scales up under a reboot", h.edit(func(_ *sim.Spec, p *sim.Pool) { p.BootFile = h.fresh() }))
		t.command.Meanwhile = func(w *sim.World) { w.ScaleUp("web", 2) }
		return t
	},
}

// TestAnyHistoryWithAnyFault takes clusters through random histories. Each command is tried
// again for every call that it makes, with that call failing or the CLI being killed at it.
func TestAnyHistoryWithAnyFault(t *testing.T) {
	const turnsEach = 5
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				h := &history{Rand: rand.New(rand.NewPCG(uint64(seed), 1))}
				web := sim.Pool{Name: "web", Count: 2 + h.IntN(2), MaxUnavailable: 1 + h.IntN(2), Secret: "v0", BootFile: "v0"}
				h.spec = sim.Spec{Provider: "local", ControlPlane: sim.Pool{Count: 3}}
				if seed%5 == 2 {
					h.spec.Provider = "ssh"
				} else if (seed+seed/2)%2 == 1 {
					h.spec.Provider, web.Max = "aws", 5
				}
				h.spec.Pools = []sim.Pool{web}
				// Making keys is slow, so that is done once.
				world := sim.NewWorld()
				world.Run(sim.Command{Spec: h.spec, Fault: sim.Fault{Call: sim.Call{Name: "save the state", Nth: 1, Writes: true}, Kind: sim.Killed}})
				if creation := applying("creation", h.spec); seed%2 == 0 {
					world = withEveryFault(t, h, world, creation)
				} else {
					world, _ = play(t, world, creation, sim.Fault{})
				}
				// Two seeds in a row share the kinds of turn out between them, and the next two swap providers.
				order := rand.New(rand.NewPCG(uint64(seed/4), 2)).Perm(len(turns))
				for _, kind := range order[seed%2*turnsEach:][:turnsEach] {
					for _, node := range world.Nodes("web") {
						world.StoreIn(h.pick([]string{paths.VolumeDir, "/srv"}), "default", h.fresh(), node, "")
					}
					next := turns[kind](h, world)
					next.command.AllowDataLoss = true
					world, h.spec = withEveryFault(t, h, world, next), next.goal
				}
			})
		})
	}
}

// withEveryFault returns the world as the turn leaves it with no fault.
func withEveryFault(t *testing.T, h *history, world *sim.World, next turn) *sim.World {
	after, calls := play(t, world, next, sim.Fault{})
	slices.SortStableFunc(calls, func(a, b sim.Call) int { return strings.Compare(a.Name, b.Name) })
	tried := 0
	for _, call := range calls {
		kind := sim.Refused
		if call.Writes {
			kind = []sim.FaultKind{sim.Killed, sim.Killed, sim.Lost, sim.Refused}[h.IntN(4)]
		}
		// Waits repeat their reads many times. The race detector is slow, so a short run takes a sample. So does one on ssh, which is much like local.
		if (!call.Writes && call.Nth > 1) || ((testing.Short() || h.spec.Provider == "ssh") && h.IntN(12) > 0) {
			continue
		}
		play(t, world, next, sim.Fault{Call: call, Kind: kind})
		tried++
	}
	t.Logf("%s: %d faults", next.name, tried)
	return after
}

// play takes a copy of the world through a turn, and then to its goal.
func play(t *testing.T, world *sim.World, next turn, fault sim.Fault) (*sim.World, []sim.Call) {
	s := &sim.Sim{World: world.Clone(), T: t, Spec: next.command.Spec}
	s.During = fmt.Sprintf("%s, with the fault %q", next.name, fault)
	if next.before != nil {
		next.before(s.World)
	}
	s.Expect(s.Spec)
	command := next.command
	command.Fault = fault
	first := s.Try(command)
	if first.Err != nil && fault.Kind == "" && !next.mayFail {
		t.Fatalf("%s:\n%s%v", s.During, first.Text(), first.Err)
	}
	s.During += fmt.Sprintf(", after:\n%s%v", first.Text(), first.Err)
	if next.after != nil {
		next.after(s.World)
	}
	if first.Err != nil && command.Restore != nil {
		s.Must(next.command)
	}
	s.Spec = next.goal
	s.Converge()
	return s.World, first.Calls
}
