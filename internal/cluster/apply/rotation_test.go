package apply_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	sim "slipway/internal/cluster/clustertest"
	"slipway/internal/cluster/plan"
	"slipway/internal/node/keyring"
	"slipway/internal/node/revision"
)

func rotating(provider string) sim.Spec {
	web := sim.Pool{Name: "web", Count: 2, Secret: "token"}
	if provider != "local" {
		web.Max = 4
	}
	return sim.Spec{Provider: provider, ControlPlane: sim.Pool{Count: 3}, Pools: []sim.Pool{web}}
}

// finish runs stages until no rotation is under way, and returns the key in use.
func finish(s *sim.Sim, command sim.Command) string {
	s.T.Helper()
	for s.Record().Keyring[command.Rotate].IsRotating() {
		s.Must(command)
	}
	return s.Record().Keyring[command.Rotate].Current.ID
}

// The simulation fails as soon as two nodes do not trust each other, a token is refused or a Secret cannot be read.
func TestRotationsAreInterruptedAtEveryStep(t *testing.T) {
	for _, each := range []struct {
		kind     keyring.Kind
		provider string
	}{{keyring.CA, "local"}, {keyring.CA, "aws"}, {keyring.ServiceAccount, "local"}, {keyring.ServiceAccount, "aws"}, {keyring.Encryption, "local"}, {keyring.Login, "eks"}} {
		t.Run(fmt.Sprint(each.kind, " on ", each.provider), func(t *testing.T) {
			t.Parallel()
			sim.Simulate(t, rotating(each.provider), func(s *sim.Sim) {
				forward := sim.Command{Rotate: each.kind}
				// Making keys is slow, so that is done once.
				s.Try(sim.Command{Rotate: each.kind, Fault: sim.Fault{Call: sim.Call{Name: "save the keys", Nth: 1, Writes: true}, Kind: sim.Killed}})
				for stage := range 3 {
					before := s.Clone()
					calls := slices.DeleteFunc(s.Must(forward).Calls, func(call sim.Call) bool { return !call.Writes })
					for i, call := range calls {
						if !testing.Short() || i%12 == 0 {
							interrupt(&sim.Sim{World: before.Clone(), T: s.T, Spec: s.Spec}, each.kind, call, i+stage)
						}
					}
					t.Logf("stage %d: %d steps", stage+1, len(calls))
				}
				s.IsConverged()
				keys, _ := s.StoredKeys()
				for name := range keys {
					if strings.HasPrefix(name, each.kind.Entry(keyring.First, "")) {
						s.T.Errorf("keys.json still has %s", name)
					}
				}
			})
		})
	}
}

// interrupt kills the CLI at a call, and then takes one of the three ways out: on, back, or an apply and then on.
func interrupt(s *sim.Sim, kind keyring.Kind, call sim.Call, way int) {
	s.During = fmt.Sprintf("killed at %v, with the way out %d", call, way%3)
	s.Try(sim.Command{Rotate: kind, Fault: sim.Fault{Call: call, Kind: sim.Killed}})
	if way%3 == 2 {
		s.Converge()
	}
	ring := s.Record().Keyring[kind]
	wasOver, isUndone := !ring.IsRotating() && ring.Current.ID != keyring.First && ring.Current.ID != "", way%3 == 1 && ring.IsRotating()
	if !ring.IsRotating() && !wasOver {
		s.Must(sim.Command{Rotate: kind})
	}
	if key := finish(s, sim.Command{Rotate: kind, Undo: isUndone}); (key == keyring.First) != isUndone {
		s.T.Fatalf("%s: the key in use is %s", s.During, key)
	}
	s.Converge()
}

func TestANodeThatWasAwayGetsInAgain(t *testing.T) {
	sim.Simulate(t, rotating("local"), func(s *sim.Sim) {
		s.SetPower("sim-web-2", false)
		for _, kind := range []keyring.Kind{keyring.CA, keyring.ServiceAccount} {
			s.Contains(strings.Join(s.Must(sim.Command{Rotate: kind}).Warnings, "\n"), "sim-web-2 is unreachable; once it is back, slipway apply gives it the new keys")
			finish(s, sim.Command{Rotate: kind})
		}
		s.SetPower("sim-web-2", true)
		s.Contains(s.Converge().Text(), "is from a CA that is no longer trusted, and is issued anew", "the key that verifies orders")

		s.SetPower("sim-control-plane-2", false)
		s.Fails(sim.Command{Rotate: keyring.CA}, "sim-control-plane-2 is unreachable")
	})
}

func TestNodesThatAGroupLaunchesMeanwhileGetIn(t *testing.T) {
	spec := rotating("aws")
	spec.Pools[0].Max = 9
	sim.Simulate(t, spec, func(s *sim.Sim) {
		for _, kind := range []keyring.Kind{keyring.CA, keyring.ServiceAccount} {
			for range 3 {
				s.Must(sim.Command{Rotate: kind, Meanwhile: func(w *sim.World) { w.ScaleUp("web", 1) }})
			}
		}
		s.ScaleUp("web", 1)
		if last := s.Converge(); plan.Has[plan.ChangeNodes](last.Plan) {
			t.Errorf("some were left behind:\n%s", last.Text())
		}
	})
}

func TestThePlanNamesTheWorkloadsThatRestart(t *testing.T) {
	sim.Simulate(t, sim.Spec{}, func(s *sim.Sim) {
		const workload = "{apiVersion: apps/v1, kind: %s, metadata: {name: %s, namespace: default}, spec: {%s template: {spec: {serviceAccountName: %s}}}}"
		s.Put(fmt.Sprintf(workload, "Deployment", "operator", "", "operator"))
		s.Put(fmt.Sprintf(workload, "Deployment", "site", "", "default"))
		s.Put(fmt.Sprintf(workload, "StatefulSet", "store", "updateStrategy: {type: OnDelete},", "store"))
		text := strings.Join(strings.Fields(s.Must(sim.Command{Rotate: keyring.CA}).Text()), " ")
		s.Contains(text, "~ Deployment default/operator restarts ~ StatefulSet default/store is yours to restart", "Stage 1 of 3")
		mark := func(name string) any {
			return s.Field("Deployment", "default", name, "spec", "template", "metadata", "annotations", "slipway/ca")
		}
		if mark("operator") == nil || mark("site") != nil {
			t.Errorf("the marks are %v and %v", mark("operator"), mark("site"))
		}
	})
}

func TestABackupFromBeforeARotationRestoresWithItsOwnKeys(t *testing.T) {
	sim.Simulate(t, rotating("local"), func(s *sim.Sim) {
		backup := s.Backup()
		rotateAll(s)
		s.Must(sim.Command{Restore: backup, OldKeys: true})
		s.IsConverged()
		for kind, ring := range s.Record().Keyring {
			if ring.Current.ID != keyring.First {
				t.Errorf("the %s key is %s", kind, ring.Current.ID)
			}
		}
		s.Must(sim.Command{Rotate: keyring.CA})
	})
}

func TestRotationsThatCannotWorkAreRefused(t *testing.T) {
	sim.Simulate(t, sim.Spec{More: "security: {encryptSecrets: false}"}, func(s *sim.Sim) {
		s.Fails(sim.Command{Rotate: keyring.Encryption}, "turn on security.encryptSecrets")
		s.Fails(sim.Command{Rotate: keyring.Login}, "only on aws and eks")
		s.Fails(sim.Command{Rotate: keyring.CA, Undo: true}, "there is none to undo")
		s.Fails(sim.Command{Rotate: keyring.CA, NoKeys: true}, "cannot read the cluster's keys")
		s.Downgrade("sim-control-plane-1")
		s.Fails(sim.Command{Rotate: keyring.CA}, "run slipway apply first")
	})
	sim.Simulate(t, rotating("eks"), func(s *sim.Sim) { s.Fails(sim.Command{Rotate: keyring.CA}, "AWS holds the keys") })
}

func TestEncryptionIsSwitchedWithAnyInterruption(t *testing.T) {
	off, on := rotating("local"), rotating("local")
	off.More, on.More, on.Flag = "security: {encryptSecrets: false}", "security: {encryptSecrets: true}", "2h"
	want := map[string]string{off.More: "", on.More: keyring.First}
	sim.Simulate(t, off, func(s *sim.Sim) {
		for _, next := range []sim.Spec{on, off} {
			before, earlier := s.Clone(), s.Spec
			s.Spec = next
			for i, call := range slices.DeleteFunc(s.Converge().Calls, func(call sim.Call) bool { return !call.Writes }) {
				if testing.Short() && i%12 > 0 {
					continue
				}
				cut := &sim.Sim{World: before.Clone(), T: t, Spec: next, During: fmt.Sprint("killed at ", call)}
				cut.Try(sim.Command{Fault: sim.Fault{Call: call, Kind: sim.Killed}})
				// The user goes on, or thinks better of it.
				for _, goal := range []sim.Spec{next, earlier} {
					after := &sim.Sim{World: cut.Clone(), T: t, Spec: goal, During: cut.During}
					after.Converge()
					if !slices.Equal(after.SecretsUnder(), []string{want[goal.More]}) {
						t.Fatalf("%s: with %s, Secrets are under %q", cut.During, goal.More, after.SecretsUnder())
					}
				}
			}
		}
	})
}

func TestARevertLeavesTheKeyThatSecretsAreUnder(t *testing.T) {
	spec := rotating("local")
	spec.More = "security: {encryptSecrets: false}"
	sim.Simulate(t, spec, func(s *sim.Sim) {
		s.Spec.More, s.Spec.Flag, s.Spec.ControlPlane.File = "security: {profile: hardened}", "2h", sim.Bad+" on "+s.Nodes(revision.ControlPlanePool)[2]
		s.Fails(sim.Command{}, "2 nodes that had the change went back")
		s.Fails(sim.Command{Rotate: keyring.CA}, "did not finish")
		s.Spec.ControlPlane.File = ""
		s.Contains(s.Converge().Text(), "every Secret")
	})
}

func TestTheKeysAreSealedAsTheSpecSays(t *testing.T) {
	identity, _ := age.GenerateX25519Identity()
	recipient := identity.Recipient().String()
	sim.Simulate(t, sim.Spec{Provider: "aws"}, func(s *sim.Sim) {
		s.Spec.More = "security: {stateKeys: {recipients: [" + recipient + "]}}"
		s.Contains(s.Converge().Text(), "is encrypted to "+recipient, "the login that only reads")
		s.Must(sim.Command{Rotate: keyring.Encryption})
		if _, to := s.StoredKeys(); to.String() != recipient {
			t.Errorf("they are encrypted to %q", to)
		}
		s.Contains(s.Must(sim.Command{NoKeys: true, PlanOnly: true}).Text(), "No changes.")
	})
}
