package workload

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestKubeletsComplaintsAboutOnePod(t *testing.T) {
	const (
		noPlugin = `E1 pod_workers.go:1] "Error syncing pod, skipping" err="failed to \"CreatePodSandbox\" for \"a\" with error: ` +
			`\"rpc error: code = Unknown desc = failed to find plugin \\\"lost\\\"\"" pod="slipway-system/a"` + "\n"
		notReady = `E1 pod_workers.go:1] "Error syncing pod, skipping" err="network is not ready: no plugin" pod="slipway-system/a"` + "\n"
		backOff  = `E1 pod_workers.go:1] "Error syncing pod, skipping" err="with CrashLoopBackOff: back-off 10s" pod="slipway-system/a"` + "\n"
		denied   = `E1 kubelet.go:1] "Failed creating a mirror pod" err="admission webhook denied the request" pod="slipway-system/a"` + "\n"
		another  = `E1 pod_workers.go:1] "Error syncing pod, skipping" err="not ours" pod="default/b"` + "\n"
	)
	for _, c := range []struct {
		log, last, mirrorDenied string
		persists                bool
	}{
		{another + another, "", "", false},
		{noPlugin + another, ": failed to find plugin lost", "", false},
		{noPlugin + noPlugin + backOff, ": failed to find plugin lost", "", true},
		{notReady + notReady, ": network is not ready: no plugin", "", false},
		{denied, ": admission webhook denied the request", "admission webhook denied the request", false},
	} {
		synctest.Test(t, func(t *testing.T) {
			var found complaints
			found.parse(c.log, "slipway-system/a")
			if found.persist() {
				t.Errorf("%s: it gives up at the first look", c.log)
			}
			time.Sleep(10 * time.Second)
			found.parse(c.log, "slipway-system/a")
			if found.last() != c.last || found.mirrorDenied != c.mirrorDenied || found.persist() != c.persists {
				t.Errorf("%s: got %+v", c.log, found)
			}
		})
	}
}
