package health

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/agent/cri"
	"slipway/internal/agent/engine"
	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/node/versions"
	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

// component demands the new process, never the old pod nor a peer's.
func (n Node) component(r *revision.Revision, component revision.Component, trial engine.Trial) Probe {
	name, digest := component.Name, r.ComponentDigest(component.Name)
	mustBeNew := slices.Contains(trial.Disturbed, name) && !trial.Late
	return Probe{Name: name, Timeout: componentTimeout, Try: func(ctx context.Context, fairSince time.Time) (string, error) {
		containers, err := n.Machine.Runtime.Component(ctx, name)
		if err != nil {
			return "", err
		}
		containers = slices.DeleteFunc(containers, func(c cri.Container) bool {
			return c.Digest != digest || (mustBeNew && c.Created.Before(trial.Since))
		})
		if err := n.crashOf(ctx, name, containers, mustBeNew, fairSince); err != nil {
			return "", err
		}
		if len(containers) == 0 || !containers[0].Running {
			return "", fmt.Errorf("%s did not start%s", name, kubeletOn(ctx, name))
		}
		if err := serves(ctx, component); err != nil {
			return "", wrap(name+" is not ready", err)
		}
		return containers[0].ID, nil
	}}
}

// Crash says why a component exited; nil unless its newest container has.
func (n Node) Crash(ctx context.Context, name string) error {
	containers, _ := n.Machine.Runtime.Component(ctx, name) // With no runtime there is no log to quote.
	return n.crashOf(ctx, name, containers, false, time.Time{})
}

// crashOf looks at the last container to end even if another runs already,
// since kubelet restarts a pod's first crash at once.
func (n Node) crashOf(ctx context.Context, name string, containers []cri.Container, isNew bool, fairSince time.Time) error {
	i := slices.IndexFunc(containers, func(c cri.Container) bool { return c.Exited })
	if i < 0 {
		return nil
	}
	log, ended := n.Machine.Runtime.LogTail(ctx, containers[i].ID)
	err := fmt.Errorf("%s exited%s", name, process.Quote(causeIn(log), 3))
	switch {
	case i > 0:
		return nil
	case isNew && ended.After(fairSince):
		return retry.Final(err)
	default:
		return err
	}
}

var errorLine = regexp.MustCompile(`(?i)^(error|panic|fatal)\b|^[EF]\d{4} |"level":"(fatal|panic)"|level=fatal|` +
	`^flag provided but not defined|^invalid .*value .* for |failed to verify flags`) // The last three are etcd's.

// causeIn picks a program's last complaint out of its log, which may end in
// pages of usage or of stack.
func causeIn(log string) string {
	for _, line := range slices.Backward(strings.Split(log, "\n")) {
		if errorLine.MatchString(line) {
			if _, message, isKlog := strings.Cut(line, "] "); isKlog {
				return message
			}
			return strings.TrimPrefix(line, "Error: ")
		}
	}
	return log
}

// kubeletOn returns kubelet's last complaint about a pod, such as a missing host path.
func kubeletOn(ctx context.Context, name string) string {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) > 2*time.Second {
		return "" // Only the last try's error is shown, and this search is not free.
	}
	log, _ := process.Output(ctx, "journalctl", "--unit", systemd.KubeletUnit, "--boot", "--lines", "500", "--output", "cat", "--quiet")
	lines := slices.DeleteFunc(strings.Split(string(log), "\n"), func(line string) bool {
		return !errorLine.MatchString(line) || !strings.Contains(line, name) || strings.Contains(line, protocol.APIAddress)
	})
	return process.Quote(strings.Join(lines, "\n"), 1)
}

func serves(ctx context.Context, component revision.Component) error {
	if component.Name != versions.APIServer {
		return get(ctx, component.HealthURL, anonymous)
	}
	if err := get(ctx, component.HealthURL, "admin"); err != nil {
		return err
	}
	// An administrator passes every authorizer unasked; the scheduler must really be allowed.
	return get(ctx, "https://127.0.0.1:"+protocol.APIServerPort+"/api/v1/namespaces/default", "scheduler/client")
}

const anonymous = ""

// get asks a server on loopback, with one of the node's client certificates.
func get(ctx context.Context, url, client string) error {
	config := &tls.Config{InsecureSkipVerify: true} // Some components sign their own certificate, and no secret is sent.
	if client != anonymous {
		stem := paths.PKIDir + "/clients/" + client
		certificate, err := tls.LoadX509KeyPair(stem+".crt", stem+".key")
		if err != nil {
			return err
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Client{Timeout: tryTimeout, Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	return notReady(response.Status, string(body))
}

var (
	failedCheck = regexp.MustCompile(`(?m)^\[-\](\S+)`)
	// startUpCheck matches the checks that fail in every start of a component.
	startUpCheck = regexp.MustCompile(`^(poststarthook/.*|informer-sync|autoregister-completion|sched-handler-sync)$`)
)

// notReady puts a component's list of checks into words. An ordinary start is no server error.
func notReady(status, body string) error {
	var failed []string
	for _, match := range failedCheck.FindAllStringSubmatch(body, -1) {
		failed = append(failed, match[1])
	}
	if len(failed) > 0 && !slices.ContainsFunc(failed, func(name string) bool { return !startUpCheck.MatchString(name) }) {
		return fmt.Errorf("it is still starting, at %s", strings.TrimPrefix(failed[0], "poststarthook/"))
	}
	lines := slices.DeleteFunc(strings.Split(body, "\n"), func(line string) bool { return strings.HasPrefix(line, "[+]") })
	return fmt.Errorf("%s%s", status, process.Quote(strings.Join(lines, "\n"), 4))
}

// registered names the probe that every check of workloads needs.
const registered = "node"

// registration demands that the API is reachable and has the node as Ready in
// this boot, and that a restarted kubelet has been heard from.
func (n Node) registration(trial engine.Trial) Probe {
	name := n.Machine.Identity.Name
	return Probe{Name: registered, Timeout: componentTimeout, Try: func(ctx context.Context, _ time.Time) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, tryTimeout)
		defer cancel()
		client, err := kube.ForNode()
		if err != nil {
			return "", err
		}
		node, err := client.Core.Nodes().Get(ctx, name, meta.GetOptions{})
		if err != nil {
			return "", wrap("the node does not find itself in the API", err)
		}
		if ready := kubeobj.ReadyCondition(node); ready.Status != core.ConditionTrue || node.Status.NodeInfo.BootID != n.Machine.BootID() {
			return "", fmt.Errorf("the node is not Ready: %s", ready.Message)
		}
		if trial.First || trial.Late || !slices.Contains(trial.Disturbed, systemd.KubeletUnit) {
			return "", nil
		}
		started := n.Systemd.StartedAt(ctx, systemd.KubeletUnit)
		lease, err := client.Leases(core.NamespaceNodeLease).Get(ctx, name, meta.GetOptions{})
		if err != nil || lease.Spec.RenewTime == nil || lease.Spec.RenewTime.Time.Before(started) {
			return "", fmt.Errorf("the restarted kubelet does not reach the API%s", n.Systemd.LogTail(ctx, systemd.KubeletUnit))
		}
		// Until then, the Node's conditions and capacity are the old kubelet's.
		if kubeobj.ReadyCondition(node).LastHeartbeatTime.Time.Before(started.Truncate(time.Second)) {
			return "", fmt.Errorf("the restarted kubelet has not reported its status%s", n.Systemd.LogTail(ctx, systemd.KubeletUnit))
		}
		return "", nil
	}}
}
