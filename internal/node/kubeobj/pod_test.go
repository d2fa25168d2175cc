package kubeobj

import (
	"testing"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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

func TestIsLastReady(t *testing.T) {
	replica := func(uid, owner types.UID, conditions ...core.PodCondition) core.Pod {
		return core.Pod{ObjectMeta: meta.ObjectMeta{UID: uid, OwnerReferences: []meta.OwnerReference{{UID: owner, Controller: new(true)}}}, Status: core.PodStatus{Conditions: conditions}}
	}
	ready := core.PodCondition{Type: core.PodReady, Status: core.ConditionTrue}
	pod, evicted, failed := replica("a", "web", ready), replica("b", "web", ready), replica("b", "web")
	evicted.DeletionTimestamp, failed.Status.Phase = new(meta.Now()), core.PodFailed
	for _, c := range []struct {
		name   string
		others []core.Pod
		want   bool
	}{
		{"a lone replica", nil, false},
		{"another is ready", []core.Pod{evicted, replica("c", "web", ready)}, false},
		{"the other was just evicted", []core.Pod{evicted}, true},
		{"the other is starting", []core.Pod{replica("c", "web")}, true},
		{"the other finds no node", []core.Pod{evicted, replica("c", "web", core.PodCondition{Type: core.PodScheduled, Reason: core.PodReasonUnschedulable})}, false},
		{"the other ended long ago", []core.Pod{failed}, false},
		{"the ready one is another workload's", []core.Pod{evicted, replica("c", "shop", ready)}, true},
	} {
		if got := IsLastReady(pod, append(c.others, pod)); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}
