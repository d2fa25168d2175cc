package workload

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"google.golang.org/grpc"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	api "k8s.io/cri-api/pkg/apis/runtime/v1"

	"slipway/internal/agent/cri"
	"slipway/internal/agent/engine"
	"slipway/internal/kube"
	"slipway/internal/sys/retry"
)

// containerd runs one container for each pod, but for those that have stopped. A sandbox's id is its pod's UID.
type containerd struct {
	api.RuntimeServiceClient
	stopped []string
}

func (containerd) ListPodSandbox(_ context.Context, in *api.ListPodSandboxRequest, _ ...grpc.CallOption) (*api.ListPodSandboxResponse, error) {
	return &api.ListPodSandboxResponse{Items: []*api.PodSandbox{{Id: in.Filter.LabelSelector["io.kubernetes.pod.uid"]}}}, nil
}

func (containerd) PodSandboxStatus(context.Context, *api.PodSandboxStatusRequest, ...grpc.CallOption) (*api.PodSandboxStatusResponse, error) {
	return &api.PodSandboxStatusResponse{Info: map[string]string{"info": "{}"}}, nil
}

func (c containerd) ListContainers(_ context.Context, in *api.ListContainersRequest, _ ...grpc.CallOption) (*api.ListContainersResponse, error) {
	if slices.Contains(c.stopped, in.Filter.PodSandboxId) {
		return &api.ListContainersResponse{}, nil
	}
	return &api.ListContainersResponse{Containers: []*api.Container{{}}}, nil
}

// nodeWith returns a node whose API answers one path.
func nodeWith(t *testing.T, path string, answer any, stopped ...string) Node {
	t.Helper()
	paths := http.NewServeMux()
	paths.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer)
	})
	server := httptest.NewServer(paths)
	t.Cleanup(server.Close)
	client, err := kube.New(&rest.Config{Host: server.URL, ContentConfig: rest.ContentConfig{ContentType: "application/json"}})
	if err != nil {
		t.Fatal(err)
	}
	return Node{Name: "one", Client: client, Runtime: &cri.Client{RuntimeServiceClient: containerd{stopped: stopped}}}
}

func TestWhichPodsCountAgainstAChange(t *testing.T) {
	ready := core.PodStatus{Phase: core.PodRunning, Conditions: []core.PodCondition{{Type: core.PodReady, Status: core.ConditionTrue}}}
	unready := core.PodStatus{Phase: core.PodRunning}
	evicted := core.PodStatus{Phase: core.PodFailed, Reason: "Evicted", Message: "low on memory"}
	before := []engine.Pod{{UID: "a", Name: "a", Steady: true}, {UID: "b", Name: "b", Steady: true}, {UID: "c", Name: "c", Steady: true}, {UID: "job", Name: "job"}}
	type pods = map[string]core.PodStatus
	for name, c := range map[string]struct {
		now             pods
		stopped         []string
		strict, lenient string
	}{
		"all are well":            {now: pods{"a": ready, "b": ready, "c": ready}},
		"one was deleted":         {now: pods{"a": ready}},
		"a new one is not ready":  {now: pods{"a": ready, "new": unready}},
		"an unsteady one fails":   {now: pods{"a": ready, "job": unready}},
		"one of three is unready": {now: pods{"a": unready, "b": ready, "c": ready}, strict: "the pod a ran before, and is not ready: it is Running"},
		"one has stopped, and the API lags": {now: pods{"a": ready, "b": ready, "c": ready}, stopped: []string{"b"},
			strict: "the pod b ran before, and has stopped"},
		"two of three have stopped": {now: pods{"a": ready, "b": ready, "c": ready}, stopped: []string{"b", "c"},
			strict: "the pod b ran before, and has stopped", lenient: "the pod b ran before, and has stopped"},
		"a steady one was evicted": {now: pods{"a": evicted, "b": ready, "c": ready},
			strict: "final: kubelet has stopped the pod a: Evicted: low on memory", lenient: "final: kubelet has stopped the pod a: Evicted: low on memory"},
		"an unsteady one was evicted": {now: pods{"a": ready, "job": evicted}, strict: "final: kubelet has stopped the pod job: Evicted: low on memory"},
	} {
		var list core.PodList
		for _, uid := range slices.Sorted(maps.Keys(c.now)) {
			list.Items = append(list.Items, core.Pod{ObjectMeta: meta.ObjectMeta{UID: types.UID(uid)},
				Spec: core.PodSpec{Containers: []core.Container{{}}}, Status: c.now[uid]})
		}
		node := nodeWith(t, "/api/v1/pods", list, c.stopped...)
		if got := verdict(node.StillRun(t.Context(), before, false)); got != c.strict {
			t.Errorf("%s, strict: got %q, want %q", name, got, c.strict)
		}
		if got := verdict(node.StillRun(t.Context(), before, true)); got != c.lenient {
			t.Errorf("%s, lenient: got %q, want %q", name, got, c.lenient)
		}
	}
}

func verdict(err error) string {
	switch {
	case err == nil:
		return ""
	case retry.IsFinal(err):
		return fmt.Sprint("final: ", err)
	}
	return err.Error()
}

func TestOnlyAPressureThatHoldsIsAFault(t *testing.T) {
	for condition, want := range map[core.NodeCondition]string{
		{Type: core.NodeReady, Status: core.ConditionTrue}:                               "",
		{Type: core.NodeMemoryPressure, Status: core.ConditionUnknown}:                   "",
		{Type: core.NodeDiskPressure, Status: core.ConditionTrue, Message: "it is full"}: "the node has DiskPressure, so kubelet evicts pods: it is full",
	} {
		node := nodeWith(t, "/api/v1/nodes/one", core.Node{Status: core.NodeStatus{Conditions: []core.NodeCondition{condition}}})
		if got := verdict(node.Pressure(t.Context())); got != want {
			t.Errorf("%s: got %q, want %q", condition.Type, got, want)
		}
	}
}
