//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// cluster is a user's directory with a slipway.yaml, and the cluster made from it.
type cluster struct {
	name, dir string
	// gateway is this machine's address on the cluster's network, which has no route out.
	gateway string
	env     []string
	// state is where the state is, for commands that get no spec.
	state string
}

// ignoreTheDisk is for hosts that are containers: how full this machine's disk is says nothing about them.
const ignoreTheDisk = `kubelet: {imageGCHighThresholdPercent: 100, evictionHard: {nodefs.available: "0%", imagefs.available: "0%", nodefs.inodesFree: "0%", imagefs.inodesFree: "0%"}}`

// newCluster gives a cluster the network 10.214.N.0/24.
func newCluster(t *testing.T, name string, network int) *cluster {
	t.Helper()
	c := &cluster{name: name, dir: t.TempDir(), gateway: fmt.Sprintf("10.214.%d.1", network)}
	if kept := os.Getenv("SLIPWAY_E2E_KEEP"); kept != "" {
		c.dir = filepath.Join(kept, name)
	}
	c.state = c.path("state")
	c.env = []string{"SLIPWAY_HOME=" + c.state, "KUBECONFIG=" + c.path("kubeconfig"), "KUBECACHEDIR=" + c.path("kubectl-cache"), "DOCKER_CONFIG=" + c.path("docker"),
		"XDG_CONFIG_HOME=" + c.path("config")}
	c.write(t, "slipway.yaml", fmt.Sprintf("apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: %s}\nspec:\n  provider: {local: {isolated: true, subnet: 10.214.%d.0/24}}\n", name, network))
	c.write(t, "docker/config.json", "{}")
	t.Cleanup(func() {
		if t.Failed() {
			c.describe(t)
		}
		if _, err := os.Stat(c.path("state", name, "state.json")); err == nil && (!t.Failed() || os.Getenv("SLIPWAY_E2E_KEEP") == "") {
			c.slipway(t, "delete", "--name", name, "--yes", "--force")
		}
	})
	return c
}

func (c *cluster) describe(t *testing.T) {
	t.Helper()
	t.Log(c.try(slipwayBin, "status", "--name", c.name, "--state", c.state).all())
	t.Log(c.tryOn("control-plane-1", `journalctl -u slipway-agent -n 25 --no-pager
		export KUBECONFIG=/etc/kubernetes/admin.conf
		kubectl --request-timeout=5s get pods -A -o wide
		kubectl --request-timeout=5s logs -n kube-system -l 'k8s-app in (kube-proxy, kube-dns)' --prefix --tail=8
		kubectl --request-timeout=5s logs client --tail=3
		ip route`).all())
}

func (c *cluster) path(parts ...string) string {
	return filepath.Join(append([]string{c.dir}, parts...)...)
}

func (c *cluster) write(t *testing.T, name, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(c.path(name)), 0o755))
	check(t, os.WriteFile(c.path(name), []byte(content), 0o600))
}

func (c *cluster) read(name string) string { return string(must(os.ReadFile(c.path(name)))) }

// extend adds lines to the spec.
func (c *cluster) extend(t *testing.T, lines string) {
	t.Helper()
	c.write(t, "slipway.yaml", c.read("slipway.yaml")+strings.TrimPrefix(lines, "\n"))
}

// edit replaces text in the spec, and returns what takes that back.
func (c *cluster) edit(t *testing.T, old, next string) (undo func()) {
	t.Helper()
	return c.editFile(t, "slipway.yaml", old, next)
}

func (c *cluster) editFile(t *testing.T, name, old, next string) (undo func()) {
	t.Helper()
	before := c.read(name)
	contains(t, before, old)
	c.write(t, name, strings.Replace(before, old, next, 1))
	return func() { c.write(t, name, before) }
}

type result struct {
	stdout, stderr string
	status         int
}

func (r result) all() string { return r.stdout + r.stderr }

func (c *cluster) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.Env = c.dir, append(os.Environ(), c.env...)
	return command
}

func (c *cluster) feed(stdin, program string, args ...string) result {
	var stdout, stderr bytes.Buffer
	command := c.command(program, args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		return result{stderr: err.Error(), status: -1}
	}
	return result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func (c *cluster) try(program string, args ...string) result { return c.feed("", program, args...) }

func (r result) ok(t *testing.T) string {
	t.Helper()
	if r.status != 0 {
		t.Fatalf("exit status %d:\n%s", r.status, r.all())
	}
	return strings.TrimSpace(r.stdout)
}

// fails demands exit status 1 and the given words, and returns all output.
func (r result) fails(t *testing.T, words ...string) string {
	t.Helper()
	if r.status != 1 {
		t.Fatalf("exit status %d, not 1:\n%s", r.status, r.all())
	}
	contains(t, r.stderr, words...)
	return r.all()
}

func (c *cluster) slipway(t *testing.T, args ...string) string {
	t.Helper()
	return c.try(slipwayBin, args...).ok(t)
}

func (c *cluster) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return c.try(kubectlBin, args...).ok(t)
}

func (c *cluster) engine(t *testing.T, args ...string) string {
	t.Helper()
	return c.try(engineName, args...).ok(t)
}

// apply returns the plan that was applied.
func (c *cluster) apply(t *testing.T, args ...string) string {
	t.Helper()
	plan := c.slipway(t, append([]string{"apply", "--yes"}, args...)...)
	if _, err := os.Stat(c.path("kubeconfig")); err != nil {
		c.write(t, "kubeconfig", c.slipway(t, "kubeconfig"))
	}
	return plan
}

func (c *cluster) tryApply(args ...string) result {
	return c.try(slipwayBin, append([]string{"apply", "--yes"}, args...)...)
}

func (c *cluster) planIsEmpty(t *testing.T) {
	t.Helper()
	c.slipway(t, "plan", "--detailed-exitcode")
}

// node returns the full name of a node such as workers-1.
func (c *cluster) node(short string) string { return c.name + "-" + short }

func (c *cluster) tryOn(node, script string) result {
	return c.try(slipwayBin, "exec", "--name", c.name, "--state", c.state, node, "--", "bash", "-ec", script)
}

func (c *cluster) on(t *testing.T, node, script string) string {
	t.Helper()
	return c.tryOn(node, script).ok(t)
}

// awaitOn waits until a script succeeds on a node.
func (c *cluster) awaitOn(t *testing.T, node, script string) {
	t.Helper()
	c.await(t, 2*time.Minute, slipwayBin, "exec", "--name", c.name, "--state", c.state, node, "--", "bash", "-ec", script)
}

func (c *cluster) await(t *testing.T, limit time.Duration, program string, args ...string) {
	t.Helper()
	eventually(t, limit, func() error {
		if r := c.try(program, args...); r.status != 0 {
			return fmt.Errorf("%v: exit status %d: %s", args, r.status, r.all())
		}
		return nil
	})
}

type status struct {
	Nodes []struct {
		Name, Pool, Revision, State, Kubernetes, LastChange, Message string
		Ready                                                        bool
		CertificatesExpire, LastBackup                               time.Time
	}
	Etcd []struct {
		Name    string
		Healthy bool
		Learner bool
	}
	Warnings, Troubles []string
}

func (c *cluster) status(t *testing.T) (s status) {
	t.Helper()
	check(t, json.Unmarshal([]byte(c.slipway(t, "status", "--name", c.name, "--state", c.state, "-o", "json")), &s))
	return s
}

// awaitReady waits until so many nodes are there, each Ready in its present boot.
func (c *cluster) awaitReady(t *testing.T, count int) {
	t.Helper()
	eventually(t, 3*time.Minute, func() error {
		nodes := c.status(t).Nodes
		for _, n := range nodes {
			if !n.Ready || n.State != "running" {
				return fmt.Errorf("%s is not Ready: %+v", n.Name, n)
			}
		}
		if len(nodes) != count {
			return fmt.Errorf("there are %d nodes, not %d", len(nodes), count)
		}
		return nil
	})
}

// running is a command that was started in the background.
type running struct {
	*os.Process
	ended chan struct{}
	err   error
}

func (r *running) Wait() error {
	<-r.ended
	return r.err
}

// background starts a command, and returns once it has printed the given words.
func (c *cluster) background(t *testing.T, words string, args ...string) *running {
	t.Helper()
	log := must(os.Create(c.path("background.log")))
	defer log.Close()
	command := c.command(slipwayBin, args...)
	command.Stdout, command.Stderr = log, log
	check(t, command.Start())
	t.Cleanup(func() { _ = command.Process.Kill() })
	r := &running{Process: command.Process, ended: make(chan struct{})}
	go func() {
		defer close(r.ended)
		r.err = command.Wait()
	}()
	for !strings.Contains(c.read("background.log"), words) {
		select {
		case <-r.ended:
			contains(t, c.read("background.log"), words)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return r
}

func kill(t *testing.T, command *running) {
	t.Helper()
	check(t, command.Kill())
	_ = command.Wait()
}

// pids returns the ids of the processes with the given names, which must run.
func (c *cluster) pids(t *testing.T, node string, names ...string) string {
	t.Helper()
	var script strings.Builder
	for _, name := range names {
		fmt.Fprintf(&script, "pid=$(pgrep --oldest --full '^([^ ]*/)?%s( |$)'); echo %[1]s $pid;", name)
	}
	return c.on(t, node, script.String())
}

// containerID is how a test sees whether a machine was replaced.
func (c *cluster) containerID(t *testing.T, node string) string {
	t.Helper()
	return c.engine(t, "inspect", "--format={{.Id}}", c.node(node))
}

// powerCut kills a node's container, found by its id, and returns that id.
func (c *cluster) powerCut(t *testing.T, node string) string {
	t.Helper()
	id := c.containerID(t, node)
	c.engine(t, "kill", id)
	c.engine(t, "wait", id)
	return id
}

func (c *cluster) powerOn(t *testing.T, id string) {
	t.Helper()
	c.await(t, time.Minute, engineName, "start", id)
}

const webServer = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: REPLICAS
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: web}}}
      containers:
        - name: web
          image: busybox:stable
          command: [sh, -c, 'echo "served on $NODE" >/tmp/index.html && exec httpd -f -p 8080 -h /tmp']
          env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
`

func (c *cluster) writeWebServer(t *testing.T, replicas int) {
	t.Helper()
	c.write(t, "web.yaml", strings.Replace(webServer, "REPLICAS", fmt.Sprint(replicas), 1))
}

// reachesServiceAcrossNodes has a pod call the one web server, by DNS name, from another node.
func (c *cluster) reachesServiceAcrossNodes(t *testing.T, image string) {
	t.Helper()
	c.kubectl(t, "rollout", "status", "deployment/web", "--timeout=2m")
	server := c.kubectl(t, "get", "pods", "-l", "app=web", "-o", "jsonpath={.items[0].spec.nodeName}")
	others := strings.Fields(c.kubectl(t, "get", "nodes", "-l", "kubernetes.io/hostname!="+server, "-o", "jsonpath={.items[*].metadata.name}"))
	c.kubectl(t, "run", "client", "--image="+image, "--restart=Never", "--overrides", `{"spec":{"nodeName":"`+others[len(others)-1]+`"}}`, "--",
		"sh", "-c", "until timeout 2 wget -qO- http://web.default.svc.cluster.local; do sleep 0.2; done")
	c.kubectl(t, "wait", "pod/client", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=1m")
	// The API server drops its connections to kubelets when its certificate is renewed.
	c.await(t, 10*time.Second, "sh", "-c", `"$0" logs client | grep -F "served on $1"`, kubectlBin, server)
	c.kubectl(t, "delete", "pod", "client", "--wait=false")
}
