//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

// writer is a plain client-go program that writes all along, and never retries.
type writer struct {
	configMaps client.ConfigMapInterface
	stop       func()

	mu           sync.Mutex
	acknowledged []string
	failures     []error
}

func startWriter(t *testing.T, c *cluster) *writer {
	t.Helper()
	config := must(clientcmd.RESTConfigFromKubeConfig([]byte(c.read("kubeconfig"))))
	config.Timeout, config.QPS = 30*time.Second, -1
	w := &writer{configMaps: must(client.NewForConfig(config)).ConfigMaps("default")}
	done, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for ticker := time.NewTicker(200 * time.Millisecond); ; {
			select {
			case <-done:
				return
			case <-ticker.C:
				w.write(fmt.Sprint("write-", time.Now().UnixNano()))
			}
		}
	}()
	w.stop = sync.OnceFunc(func() {
		close(done)
		<-ended
	})
	t.Cleanup(w.stop)
	return w
}

func (w *writer) write(name string) {
	_, err := w.configMaps.Create(context.Background(), &core.ConfigMap{ObjectMeta: meta.ObjectMeta{Name: name}}, meta.CreateOptions{})
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		w.acknowledged = append(w.acknowledged, name)
	} else {
		w.failures = append(w.failures, fmt.Errorf("%s: %w", time.Now().Format(time.StampMilli), err))
	}
}

func (w *writer) counts() (acknowledged int, failures []error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.acknowledged), w.failures
}

// getsThrough waits for more writes to be acknowledged.
func (w *writer) getsThrough(t *testing.T) {
	t.Helper()
	before, _ := w.counts()
	eventually(t, 2*time.Minute, func() error {
		if now, failures := w.counts(); now < before+3 {
			return fmt.Errorf("no write gets through: %v", failures[max(0, len(failures)-1):])
		}
		return nil
	})
}

// lostNothing stops the writer, and looks for every write that was acknowledged.
func (w *writer) lostNothing(t *testing.T) {
	t.Helper()
	w.stop()
	stored := map[string]bool{}
	eventually(t, time.Minute, func() error {
		list, err := w.configMaps.List(context.Background(), meta.ListOptions{})
		for _, item := range list.Items {
			stored[item.Name] = true
		}
		return err
	})
	for _, name := range w.acknowledged {
		if !stored[name] {
			t.Fatalf("%s was acknowledged, and is gone", name)
		}
	}
	equal(t, "some writes were made", len(w.acknowledged) > 0, true)
	t.Logf("%d acknowledged writes are all there; %d failed", len(w.acknowledged), len(w.failures))
}
