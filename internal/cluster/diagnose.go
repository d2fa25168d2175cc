package cluster

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/agentclient"
	"slipway/internal/cluster/history"
	"slipway/internal/cluster/rollout"
	"slipway/internal/kube"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/provider"
)

// report is a bug report on its way into an archive. It is safe for concurrent use.
type report struct {
	dir  string
	mask *strings.Replacer

	mu      sync.Mutex
	archive *tar.Writer
	// missing says what could not be had.
	missing []string
	err     error
}

// Diagnose writes a tar.gz of status and logs that holds no secret, from the named nodes or from all. It returns what could not be had.
func (c *Cluster) Diagnose(ctx context.Context, w io.Writer, nodes []string) (missing []string, err error) {
	machines, err := c.machinesNamed(ctx, nodes)
	if err != nil {
		return nil, err
	}
	zipper := gzip.NewWriter(w)
	r := &report{dir: "slipway-" + c.Name(), archive: tar.NewWriter(zipper), mask: revision.MaskOf(nil)}
	c.client.Progress(c.Name(), "looking at the cluster")
	status, err := c.Status(ctx)
	if err == nil && status.APIReady {
		r.mask = c.maskOfPools(ctx)
		c.diagnoseAPI(ctx, r)
	} else if err == nil {
		r.missing = append(r.missing, "Nodes, pods and Events: the API is down")
	}
	r.addJSON("status.json", status, err)
	entries, err := history.Read(c.client.Store)
	r.addJSON("history.json", entries, err)
	r.add("version.txt", "slipway "+versions.Slipway()+"\n")
	c.client.Done(c.Name(), "")
	_ = rollout.Each(machines, func(machine provider.Machine) error {
		c.diagnoseNode(ctx, r, machine)
		return nil
	})
	slices.Sort(r.missing)
	if r.missing != nil {
		r.add("missing.txt", strings.Join(r.missing, "\n")+"\n")
	}
	return r.missing, errors.Join(r.err, r.archive.Close(), zipper.Close(), ctx.Err())
}

func (c *Cluster) machinesNamed(ctx context.Context, names []string) (chosen []provider.Machine, err error) {
	machines, err := c.client.Machines(ctx)
	if err != nil || len(names) == 0 {
		return machines, err
	}
	for _, name := range names {
		i, err := c.indexOf(name, nodesOn(machines).Names())
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, machines[i])
	}
	return chosen, nil
}

// maskOfPools is for what comes from the API. Each node masks its own part.
func (c *Cluster) maskOfPools(ctx context.Context) *strings.Replacer {
	var values []string
	for _, value := range c.heldSecrets(ctx) {
		values = append(values, string(value))
	}
	return revision.MaskOf(values)
}

func (c *Cluster) diagnoseNode(ctx context.Context, r *report, machine provider.Machine) {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("the node does not answer"))
	defer cancel()
	c.client.Progress(machine.Name, "collecting logs")
	defer c.client.Done(machine.Name, "")
	var files map[string]string
	err := errors.New("the machine is stopped")
	if machine.Running {
		err = c.client.AskAgent(ctx, machine, func(agent agentclient.Agent) (err error) {
			files, err = agent.Diagnose(ctx)
			return err
		})
	}
	if err != nil {
		r.lack("the logs of "+machine.Name, err)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		r.add(path.Join("nodes", machine.Name, path.Clean("/"+name)), files[name])
	}
}

// diagnoseAPI takes no pod's spec, and no Event of a pod: those quote variables and what probes print.
func (c *Cluster) diagnoseAPI(ctx context.Context, r *report) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	api, err := c.client.API(ctx)
	if err != nil {
		r.lack("Nodes, pods and Events", err)
		return
	}
	nodes, err := api.Core.Nodes().List(ctx, meta.ListOptions{})
	for i := range nodes.Items {
		nodes.Items[i].Annotations, nodes.Items[i].ManagedFields = nil, nil
	}
	r.addJSON("nodes.json", nodes.Items, err)
	for name, selector := range map[string]string{"events-of-nodes.json": "involvedObject.kind=Node",
		"events-of-runs.json": "involvedObject.kind=Namespace,source=" + kube.EventSource} {
		events, err := api.Core.Events(meta.NamespaceDefault).List(ctx, meta.ListOptions{FieldSelector: selector})
		r.addJSON(name, events.Items, err)
	}
	pods, err := api.Core.Pods(meta.NamespaceSystem).List(ctx, meta.ListOptions{})
	var lines strings.Builder
	for _, pod := range pods.Items {
		fmt.Fprintln(&lines, describePod(pod))
	}
	if err != nil {
		r.lack("the pods of kube-system", err)
	}
	r.add("pods-of-kube-system.txt", lines.String())
}

func describePod(pod core.Pod) string {
	text := fmt.Sprintf("%s on %s: %s", pod.Name, pod.Spec.NodeName, pod.Status.Phase)
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		text += fmt.Sprintf("; %s (%s) ready=%t restarts=%d", container.Name, container.Image, container.Ready, container.RestartCount)
		if waiting := container.State.Waiting; waiting != nil {
			text += " " + waiting.Reason
		}
	}
	return text
}

func (r *report) lack(what string, cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.missing = append(r.missing, what+": "+cause.Error())
}

func (r *report) addJSON(name string, value any, cause error) {
	if cause != nil {
		r.lack(name, cause)
		return
	}
	text, _ := json.MarshalIndent(value, "", "  ") // Plain data.
	r.add(name, string(text)+"\n")
}

func (r *report) add(name, text string) {
	text = r.mask.Replace(text)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.err = r.archive.WriteHeader(&tar.Header{Name: path.Join(r.dir, name), Mode: 0o644, Size: int64(len(text)), ModTime: time.Now()})
	}
	if r.err == nil {
		_, r.err = io.WriteString(r.archive, text)
	}
}
