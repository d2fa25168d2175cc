package apply_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"slipway/internal/cluster"
	"slipway/internal/cluster/client"
	sim "slipway/internal/cluster/clustertest"
	"slipway/internal/node/keyring"
	"slipway/internal/node/protocol"
)

const latest = "latest"

func write(s *sim.Sim, name string) {
	s.Put("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: " + name + "}}")
	time.Sleep(time.Second)
}

// demandWrites is given the names that must be there, and with a minus those that must not.
func demandWrites(s *sim.Sim, names ...string) {
	s.T.Helper()
	for _, name := range names {
		name, isLost := strings.CutPrefix(name, "-")
		if isGone := s.Field("ConfigMap", "default", name, "kind") == nil; isGone != isLost {
			s.T.Errorf("%s is gone: %t; %s", name, isGone, s.During)
		}
	}
}

func copyOfBackupKey(s *sim.Sim) string {
	keys, _ := s.StoredKeys()
	path := filepath.Join(s.T.TempDir(), "backup.key")
	if err := os.WriteFile(path, keys.BackupKeys(), 0o600); err != nil {
		s.T.Fatal(err)
	}
	return path
}

// Each member's host is lost or not. The new control plane is of any one or three among those that are left, new hosts and a worker's.
func TestARestoreOntoEveryMixOfOldAndNewHosts(t *testing.T) {
	sim.Simulate(t, on("ssh", 3, 3), func(s *sim.Sim) {
		s.Store("default", "data", "sim-web-1", "")
		write(s, "early")
		s.BackUpOnSchedule("sim-control-plane-1", "sim-web-1")
		write(s, "late")
		start, spec := s.World, s.Spec
		for lost := 3; lost < 8; lost++ {
			isLost := func(member int) bool { return lost>>member&1 == 1 }
			var left []string
			for member := range 3 {
				if !isLost(member) {
					left = append(left, fmt.Sprintf("control-plane-%d.test", member+1))
				}
			}
			if len(left) > 1 {
				continue // That is no lost quorum.
			}
			for _, hosts := range mixesOf(append(left, "new-1.test", "new-2.test", "new-3.test", "web-3.test")) {
				s.World, s.Spec, s.During = start.Clone(), spec, fmt.Sprintf("with %v left, onto %v", left, hosts)
				for member := range 3 {
					s.SetPower(fmt.Sprint("sim-control-plane-", member+1), !isLost(member))
				}
				s.Spec.ControlPlane.Hosts, s.Spec.Pools = hosts, slices.Clone(spec.Pools)
				if slices.Contains(hosts, "web-3.test") {
					s.Spec.Pools[0].Count = 2
				}
				s.Must(sim.Command{RestoreNamed: latest, AllowDataLoss: slices.Contains(hosts, "web-3.test")})
				s.IsConverged()
				demandData(s, true, "data")
				demandWrites(s, "early", strings.Repeat("-", 1-len(left))+"late")
			}
		}
	})
}

// mixesOf lists each host alone, and each three in every order that puts another first.
func mixesOf(hosts []string) (mixes [][]string) {
	for i, first := range hosts {
		mixes = append(mixes, []string{first})
		others := slices.Delete(slices.Clone(hosts), i, i+1)
		for j := 0; j < len(others) && !testing.Short(); j++ {
			for _, third := range others[j+1:] {
				mixes = append(mixes, []string{first, others[j], third})
			}
		}
	}
	return mixes
}

func TestAWorkerThatHasJustDiedDoesNotHoldUpItsRemoval(t *testing.T) {
	sim.Simulate(t, on("ssh", 1, 2), func(s *sim.Sim) {
		s.Die("sim-web-2")
		s.Spec.Pools[0].Count = 1
		s.Converge()
	})
}

func TestARemovedWorkerStaysOut(t *testing.T) {
	sim.Simulate(t, on("ssh", 1, 2), func(s *sim.Sim) {
		refusal := func() string {
			return fmt.Sprint(s.Field("ValidatingAdmissionPolicy", "", "slipway-removed-nodes", "spec"))
		}
		earlier := s.Backup()
		s.Spec.Pools[0].Count = 1
		s.Converge()
		s.Contains(refusal(), `username in ["system:node:sim-web-2"]`)
		s.Spec.Pools[0].Count = 2
		s.Converge()
		s.Contains(fmt.Sprint(s.Nodes("web")), "[sim-web-1 sim-web-3]")
		s.Must(sim.Command{Restore: earlier})
		s.Contains(refusal(), `username in ["system:node:sim-web-2"]`)
	})
}

func TestALostMembersHostIsSwappedInOneApply(t *testing.T) {
	sim.Simulate(t, on("ssh", 3, 1), func(s *sim.Sim) {
		s.SetPower("sim-control-plane-1", false)
		s.Spec.ControlPlane.Hosts = []string{"new.test", "control-plane-2.test", "control-plane-3.test"}
		s.Converge()
	})
}

func TestARestoreFromTheSurvivorCanBeInterruptedAnywhere(t *testing.T) {
	sim.Simulate(t, on("ssh", 3, 1), func(s *sim.Sim) {
		s.BackUpOnSchedule("sim-control-plane-1", "sim-web-1")
		write(s, "late")
		s.SetPower("sim-control-plane-1", false)
		s.SetPower("sim-control-plane-2", false)
		s.Spec.ControlPlane.Hosts = []string{"control-plane-3.test"}
		start, restore := s.Clone(), sim.Command{RestoreNamed: latest}
		first := s.Must(restore)
		s.Contains(words(first), "+ snapshot of etcd all that sim-control-plane-3 has, kept with the state")
		for _, call := range first.Calls {
			if !call.Writes {
				continue
			}
			s.World, s.During = start.Clone(), fmt.Sprint("killed at ", call)
			killed := restore
			killed.Fault = sim.Fault{Call: call, Kind: sim.Killed}
			if s.Try(killed).Err != nil {
				s.Must(restore)
			}
			s.Converge()
			demandWrites(s, "late")
		}
	})
}

func TestASurvivorThatWasLongAwayGivesWayToTheBackup(t *testing.T) {
	sim.Simulate(t, on("ssh", 3, 1), func(s *sim.Sim) {
		s.SetPower("sim-control-plane-3", false)
		write(s, "meanwhile")
		s.BackUpOnSchedule("sim-control-plane-1", "sim-web-1")
		s.SetPower("sim-control-plane-1", false)
		s.SetPower("sim-control-plane-2", false)
		s.SetPower("sim-control-plane-3", true)
		s.Spec.ControlPlane.Hosts = []string{"control-plane-3.test"}
		s.Must(sim.Command{RestoreNamed: latest})
		demandWrites(s, "meanwhile")
	})
}

func TestARestoreStopsIfTheQuorumIsBack(t *testing.T) {
	sim.Simulate(t, on("ssh", 3, 1), func(s *sim.Sim) {
		s.SetPower("sim-control-plane-1", false)
		s.SetPower("sim-control-plane-2", false)
		s.Spec.ControlPlane.Hosts = []string{"control-plane-3.test"}
		s.Fails(sim.Command{RestoreNamed: latest, Meanwhile: func(w *sim.World) { w.SetPower("sim-control-plane-1", true) }},
			"etcd has got its quorum back since the plan was made; nothing was changed")
		if s.Record().IsRestoring() {
			t.Error("the restore has begun")
		}
	})
}

func TestLatestIsTheNewestSoundBackupAndNeverWhatARestoreThrewAway(t *testing.T) {
	sim.Simulate(t, on("ssh", 1, 1), func(s *sim.Sim) {
		s.Fails(sim.Command{RestoreNamed: latest}, "no sound backup was found of sim")
		write(s, "first")
		s.BackUpOnSchedule("sim-control-plane-1", "sim-web-1")
		write(s, "second")
		s.DamageBackup(s.BackUpOnSchedule("sim-control-plane-1", "sim-web-1"))
		for range 2 {
			s.Contains(fmt.Sprint(s.Must(sim.Command{RestoreNamed: latest, NoSpec: true}).Warnings), "is damaged")
			demandWrites(s, "first", "-second")
		}
		kept := s.BackupsOn("")
		s.Must(sim.Command{RestoreNamed: kept[slices.IndexFunc(kept, func(name string) bool { return strings.Contains(name, "before-restore") })]})
		demandWrites(s, "first", "second")
	})
}

func TestTheStateComesBackFromANodesBackup(t *testing.T) {
	sim.Simulate(t, on("ssh", 1, 2), func(s *sim.Sim) {
		s.Spec.Addon = []string{"{apiVersion: v1, kind: ConfigMap, metadata: {name: owned, namespace: default}}"}
		s.Converge()
		s.BackUpOnSchedule("sim-control-plane-1", "sim-web-2")
		key, before := copyOfBackupKey(s), s.Record()
		s.SetPower("sim-control-plane-1", false)
		s.LoseState()
		s.Spec.ControlPlane.Hosts = []string{"new.test"}
		s.Fails(sim.Command{RestoreNamed: latest}, "is encrypted, and no key at hand opens it")
		s.Must(sim.Command{RestoreNamed: latest, IdentityFile: key})
		s.IsConverged()
		if after := s.Record(); after.BackupKey != before.BackupKey || !slices.Equal(after.Objects, before.Objects) {
			t.Errorf("the state is %+v, and was %+v", after, before)
		}
	})
}

func TestARestoreKeepsEveryWorker(t *testing.T) {
	for _, provider := range []string{"local", "ssh", "aws"} {
		sim.Simulate(t, on(provider, 1, 3), func(s *sim.Sim) {
			workers, backup := s.Nodes("web"), s.Backup()
			for _, name := range workers {
				s.Store("default", "on-"+name, name, "")
			}
			s.Spec.Upgraded = true
			s.Converge()
			s.SetPower(workers[0], false)
			s.Spec.Upgraded, s.Spec.ControlPlane.Hosts = false, []string{"new.test"}
			if provider != "aws" {
				s.Spec.Pools[0].Count = 2
			}
			result := s.Must(sim.Command{Restore: backup})
			s.Contains(fmt.Sprint(result.Warnings), workers[0]+" is unreachable, and was not checked")
			if !result.NeedsLook || !slices.Equal(s.Nodes("web"), workers) {
				t.Errorf("%s: the workers are %v", provider, s.Nodes("web"))
			}
			s.SetPower(workers[0], true)
			s.Spec.Pools[0].Count = 3
			s.Contains(words(s.Converge()), "~ node "+workers[0]+" registers with the new control plane")
			for _, name := range workers {
				demandData(s, true, "on-"+name)
			}
		})
	}
}

func TestARestoreFailsOnAWorkersCheckAndAnApplyCanFollow(t *testing.T) {
	sim.Simulate(t, onLocal(1, 1), func(s *sim.Sim) {
		s.BreakChecks("sim-web-1")
		s.Fails(sim.Command{Restore: s.Backup()}, "x sim-web-1 is not healthy: check dns failed", "The restore is through.")
		s.IsConverged()
	})
}

func rotateAll(s *sim.Sim) {
	for _, kind := range []keyring.Kind{keyring.CA, keyring.ServiceAccount, keyring.Encryption} {
		s.Must(sim.Command{Rotate: kind})
		finish(s, sim.Command{Rotate: kind})
	}
}

func TestKeysThatWereRotatedOutStayOut(t *testing.T) {
	sim.Simulate(t, rotating("local"), func(s *sim.Sim) {
		backup := s.Backup()
		rotateAll(s)
		rotated := s.Record().Keyring
		s.Contains(words(s.Must(sim.Command{Restore: backup})), "~ pods that call the API are replaced", "~ Secrets with a token get a new one")
		s.Contains(words(s.Must(sim.Command{Rotate: keyring.Encryption})), "~ every Secret")
		s.IsConverged()
		keys, _ := s.StoredKeys()
		for kind, ring := range s.Record().Keyring {
			if !slices.Equal(ring.IDs(), rotated[kind].IDs()) {
				t.Errorf("the %s keys are %v, not %v", kind, ring.IDs(), rotated[kind].IDs())
			}
		}
		for name, key := range backup.Keys {
			if strings.HasSuffix(name, ".key") && !strings.Contains(name, "login") && name != "backup.key" && slices.Equal(keys[name], key) {
				t.Errorf("%s is back", name)
			}
		}
	})
}

func TestWithTheStateLostOldKeysComeBackOnlyIfAskedFor(t *testing.T) {
	sim.Simulate(t, rotating("local"), func(s *sim.Sim) {
		backup := s.Backup()
		rotateAll(s)
		s.LoseState()
		s.Fails(sim.Command{Restore: backup, AllowDataLoss: true}, "keys were rotated after this backup", "--old-keys")
		s.Must(sim.Command{Restore: backup, AllowDataLoss: true, OldKeys: true})
	})
}

func TestARevokedKubeconfigStaysRevoked(t *testing.T) {
	sim.Simulate(t, onLocal(1, 1), func(s *sim.Sim) {
		ana, bo := cluster.NewAdmin("ana", 24*time.Hour), cluster.NewAdmin("bo", 24*time.Hour)
		for _, admin := range []cluster.Admin{ana, bo} {
			s.Put("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: '" + admin.Binding + "'}}")
		}
		backup := s.Backup()
		s.Delete("ClusterRoleBinding", "", ana.Binding)
		if err := s.With(sim.Command{HasNoPlan: true}, func(ctx context.Context, options client.Options) error {
			c, err := cluster.Open(ctx, options, nil)
			if err != nil {
				return err
			}
			return c.Revoke(ctx, []cluster.Admin{ana})
		}).Err; err != nil {
			t.Fatal(err)
		}
		s.Must(sim.Command{Restore: backup})
		if s.Field("ClusterRoleBinding", "", ana.Binding, "kind") != nil || s.Field("ClusterRoleBinding", "", bo.Binding, "kind") == nil {
			t.Error("the wrong binding is back")
		}
	})
}

func TestAOneWayPlanKeepsABackupFirstAndAHostLeavesWithNone(t *testing.T) {
	sim.Simulate(t, on("ssh", 1, 2), func(s *sim.Sim) {
		s.BackUpOnSchedule("sim-control-plane-1", "sim-web-2")
		s.Spec.Pools[0].File = "new"
		s.Converge()
		if kept := s.BackupsOn(""); kept != nil {
			t.Errorf("a change that can be undone has kept %v", kept)
		}
		s.Spec.Pools[0].Count = 1
		s.Fails(sim.Command{Refuse: func(call string) bool { return call == "keep a snapshot" }}, "no backup was written", "nothing was changed")
		if len(s.Nodes("web")) != 2 || len(s.BackupsOn("web-2.test")) != 1 {
			t.Error("the node left with no backup kept")
		}
		s.Converge()
		if kept, along := s.BackupsOn(""), s.BackupsOn("web-2.test"); len(kept) != 1 || along != nil {
			t.Errorf("the state has %v, and the host %v", kept, along)
		}
	})
}

func TestADeletedClusterComesBackFromItsNameAlone(t *testing.T) {
	for _, etcdRuns := range []bool{true, false} {
		sim.Simulate(t, on("ssh", 1, 1), func(s *sim.Sim) {
			write(s, "kept")
			s.BackUpOnSchedule("sim-control-plane-1", "sim-web-1")
			if !etcdRuns {
				s.LoseEtcdData("sim-control-plane-1")
			}
			s.Fails(sim.Command{Delete: true, Refuse: func(call string) bool { return call == "keep a snapshot" }}, "nothing was deleted", "--force")
			s.Must(sim.Command{Delete: true})
			s.Must(sim.Command{RestoreNamed: latest, NoSpec: true})
			s.IsConverged()
			demandWrites(s, "kept")
		})
	}
}

func TestAFullStoreAndACorruptMemberAreNamedWithTheNextStep(t *testing.T) {
	sim.Simulate(t, onLocal(3, 1), func(s *sim.Sim) {
		s.SetStore("sim-control-plane-1", protocol.Store{Size: 2 << 30, InUse: 19 << 30 / 10, Quota: 2 << 30})
		s.SetStore("sim-control-plane-2", protocol.Store{Quota: 2 << 30, Corrupt: true})
		s.Contains(status(s), "etcd is nearly full, at 2.0 GiB of 2.0 GiB; delete objects",
			"etcd on sim-control-plane-2 is corrupt: its data differs from the other members'; run slipway node replace sim-control-plane-2 --force")
		s.SetStore("sim-control-plane-1", protocol.Store{Size: 2 << 30, InUse: 2 << 30, Quota: 2 << 30, Full: true})
		s.Contains(status(s), "etcd is full, at 2.0 GiB of 2.0 GiB, and refuses all writes")
	})
}
