package kubeobj

import (
	"testing"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestStaysInDrain(t *testing.T) {
	deleted := func(grace int64) meta.ObjectMeta {
		return meta.ObjectMeta{DeletionTimestamp: new(meta.Now()), DeletionGracePeriodSeconds: &grace}
	}
	ownedBy := func(kind string) meta.ObjectMeta {
		return meta.ObjectMeta{OwnerReferences: []meta.OwnerReference{{Kind: kind, Controller: new(true)}}}
	}
	for _, c := range []struct {
		name  string
		meta  meta.ObjectMeta
		phase core.PodPhase
		want  bool
	}{
		{"of a ReplicaSet", ownedBy("ReplicaSet"), core.PodRunning, false},
		{"of a DaemonSet", ownedBy("DaemonSet"), core.PodRunning, true},
		{"static", meta.ObjectMeta{Annotations: map[string]string{core.MirrorPodAnnotationKey: "hash"}}, core.PodRunning, true},
		{"of a finished Job", ownedBy("Job"), core.PodSucceeded, true},
		{"evicted and stopping", deleted(30), core.PodRunning, false},
		{"evicted and stopped, but not yet cleaned up", deleted(30), core.PodFailed, false},
		{"cleaned up, and held by a finalizer", deleted(0), core.PodFailed, true},
	} {
		if got := StaysInDrain(core.Pod{ObjectMeta: c.meta, Status: core.PodStatus{Phase: c.phase}}); got != c.want {
			t.Errorf("a pod that is %s: got %v, want %v", c.name, got, c.want)
		}
	}
}
