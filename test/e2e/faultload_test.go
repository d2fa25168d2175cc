//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"
)

// TestGoodChangesUnderLoad shows that a slow machine is not taken for a bad change.
func TestGoodChangesUnderLoad(t *testing.T) {
	b := newFaultBed(t, "loaded", 17, 1)
	b.patience = 2 * time.Minute
	load := keepCoresBusy(t, 20*time.Minute)
	for i, change := range loadedChanges() {
		step(t, fmt.Sprintf("%02d%s", i+1, change.kind), func(t *testing.T) {
			b.acceptInPlace(t, change.patch)
			contains(t, b.on(t, change.node, change.script), change.want)
		})
	}
	check(t, together(b.probe, b.nothingToDo))
	if load.Err() != nil {
		t.Fatal("the load ended before the changes did")
	}
}

// loadedChange is a good patch, and a script that shows it in force.
type loadedChange struct{ kind, patch, node, script, want string }

// loadedChanges are four rounds of five kinds.
func loadedChanges() []loadedChange {
	var changes []loadedChange
	for round := range 4 {
		value := fmt.Sprint(100 + round)
		component, process, flag := "controllerManager", "kube-controller-manager", "terminated-pod-gc-threshold"
		if round == 1 {
			component, process, flag = "apiServer", "kube-apiserver", "max-mutating-requests-inflight"
		}
		changes = append(changes,
			loadedChange{"File", workerPatch(fileField("/etc/app.conf", value)), "workers-1", "cat /etc/app.conf", value},
			loadedChange{"Unit", workerPatch(serviceField("app", "ExecStart=/bin/sleep "+value+"d")),
				"workers-1", "pgrep -af ^/bin/sleep", value + "d"},
			loadedChange{"Kubelet", kubeletPatch("maxPods: " + value), "workers-1", "cat /var/lib/kubelet/config.yaml", "maxPods: " + value},
			loadedChange{"Containerd", containerdPatch("downloads", "[plugins.'io.containerd.cri.v1.images']\nmax_concurrent_downloads = "+value),
				"workers-1", "containerd config dump", "max_concurrent_downloads = " + value},
			loadedChange{"Flag", componentPatch(component, "args: {"+flag+": "+value+"}"),
				"control-plane-1", "pgrep -af ^" + process, flag + "=" + value},
		)
	}
	return changes
}

// keepCoresBusy spins four threads for each core, until the test ends or the limit is up.
func keepCoresBusy(t *testing.T, limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	threads := 4 * runtime.NumCPU()
	// Go would otherwise run them all on one thread a core, and the test itself behind them.
	usual := runtime.GOMAXPROCS(threads + runtime.NumCPU())
	var spinning sync.WaitGroup
	for range threads {
		spinning.Go(func() {
			for ctx.Err() == nil {
				_ = time.Now()
			}
		})
	}
	t.Cleanup(func() {
		cancel()
		spinning.Wait()
		runtime.GOMAXPROCS(usual)
	})
	return ctx
}
