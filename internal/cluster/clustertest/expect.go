package clustertest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"slipway/internal/config"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

// Expect notes how many nodes must go on serving while the cluster is taken to a spec, in however many applies.
func (w *World) Expect(s Spec) {
	w.do(func() {
		w.floors = map[string]int{revision.ControlPlanePool: min(w.serving(revision.ControlPlanePool), cmp.Or(s.ControlPlane.Count, 1)) - 1}
		for _, pool := range s.Pools {
			w.floors[pool.Name] = min(w.serving(pool.Name), max(pool.Count, pool.Max))
			if pool.MaxSurge == 0 {
				w.floors[pool.Name] -= cmp.Or(pool.MaxUnavailable, 1)
			}
		}
	})
}

// Differences lists how the world is not as a target has it. It goes by the world alone, not by a plan.
func (w *World) Differences(target *config.Target) (err error) {
	differs := func(format string, args ...any) { err = errors.Join(err, fmt.Errorf(format, args...)) }
	w.do(func() {
		for _, m := range w.sortedMachines() {
			if cause := w.departure(m, target); cause != "" {
				differs("%s %s", m.Name, cause)
			}
		}
		if nodes := len(w.list("Node", "")); nodes != len(w.machines) {
			differs("there are %d Nodes for %d machines", nodes, len(w.machines))
		}
		for _, pool := range target.Spec.AllPools() {
			has := w.count(func(m *machine) bool { return m.Pool == pool.Name })
			if !pool.HasKarpenter() && (has < pool.Size() || has > pool.Most()) {
				differs("%s has %d machines", pool.Name, has)
			}
		}
		if members := w.count((*machine).isControlPlane); len(w.etcd) != members || w.count(w.votes) != members {
			differs("etcd has the members %v", w.etcd)
		}
		for _, manifest := range target.Addons {
			key := object(manifest.Object.Object).key()
			if w.objects[key] == nil && w.objects[objectKey{key.kind, "default", key.name}] == nil {
				differs("%s is missing", key)
			}
		}
		err = errors.Join(err, w.payloadDifferences(target))
	})
	return err
}

func (w *World) departure(m *machine, target *config.Target) string {
	pool := target.Pool(m.Pool)
	switch {
	case pool == nil:
		return "is in no pool"
	case m.current.ID != pool.Revision.ID || len(m.facts.Edited) > 0 || m.steppedDown || m.expired:
		return "is not at its Revision"
	case !w.serves(m):
		return "does not serve"
	case !pool.Karpenter && fmt.Sprint(m.Shape) != fmt.Sprint(pool.Shape):
		return "has another shape"
	case w.objects[nodeKey(m.Name)].meta().GetLabels()["tier"] != pool.Marks.Labels["tier"]:
		return "lacks its label"
	default:
		return ""
	}
}

// payloadDifferences demands each pool's Revision, and no old secret in any other.
func (w *World) payloadDifferences(target *config.Target) (err error) {
	stored := slices.Collect(maps.Values(w.payloads))
	for _, secret := range w.list("Secret", protocol.Namespace) {
		r, unpackErr := revision.Unpack(secret.data()[protocol.PayloadKey])
		if unpackErr != nil {
			return unpackErr
		}
		stored = append(stored, r)
	}
	for _, pool := range target.Pools {
		if !slices.ContainsFunc(stored, func(r *revision.Revision) bool { return r.ID == pool.Revision.ID }) {
			err = errors.Join(err, fmt.Errorf("the Revision of %s is not stored", pool.Name))
		}
		if len(w.stacks) > 0 && w.boots[pool.Name].Revision != pool.Revision.ID {
			err = errors.Join(err, fmt.Errorf("new nodes of %s get another Revision", pool.Name))
		}
	}
	for _, r := range stored {
		current := &revision.Revision{}
		if pool := target.Pool(r.Pool); pool != nil {
			current = pool.Revision
		}
		for _, file := range r.Files {
			if kept, _ := current.File(file.Path); file.Secret && !slices.Equal(kept.Content, file.Content) {
				err = errors.Join(err, fmt.Errorf("the old secret %q of %s is still stored", file.Content, r.Pool))
			}
		}
	}
	return err
}
