//go:build e2e

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const teamMarker = "marker-7c1f09e2b4d85a36"

// teamFiles has a secret in each place that one can be: a variable, a file, a hook's output, a unit's log, and an add-on's Secret.
var teamFiles = map[string]string{
	"base/cluster.yaml": `apiVersion: slipway/v1
kind: Cluster
metadata: {name: base}
spec:
  provider: {local: {isolated: true, subnet: 10.214.34.0/24}}
  controlPlane:
    apiServer: {args: {event-ttl: 2h}}
  node:
    unitsDir: units
    files:
      - {path: /etc/greeting, from: {file: greeting}}
      - {path: /etc/token, from: {env: TEAM_TOKEN}}
    hooks:
      - {name: count-boots, run: everyBoot, stage: beforeJoin, script: "echo booted >>/var/boots; cat /etc/token"}
  addons: [{name: web, manifests: [web]}]
  pools: [{name: workers, count: 2}, {name: previews}]
`,
	"base/greeting":             "hello\n",
	"base/units/chatty.service": "[Service]\nExecStart=/bin/sh -c 'cat /etc/token; echo; exec sleep infinity'\n[Install]\nWantedBy=multi-user.target\n",
	"base/web/secret.yaml":      "{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {password: " + teamMarker + "-of-the-add-on}}\n",
	"base/web/settings.yaml":    "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: blue}}\n",
	"base/web/web.yaml":         strings.NewReplacer("REPLICAS", "2", "terminationGracePeriodSeconds: 1", "terminationGracePeriodSeconds: 5").Replace(webServer),
	"staging/greeting":          "hello from staging\n",
	"staging/overlay.yaml": `apiVersion: slipway/v1
kind: Overlay
metadata: {name: staging}
spec:
  node: {files: [{path: /etc/greeting, from: {file: greeting}}]}
  pools: null
`,
	"prod/licence": teamMarker + "-of-the-file\n",
	"prod/overlay.yaml": `apiVersion: slipway/v1
kind: Overlay
metadata: {name: prod}
spec:
  monitoring: true
  backup: {every: 1h}
  pools:
    previews: null
    workers: {node: {files: [{path: /etc/licence, from: {secretFile: licence}}]}}
`,
}

// newTeamCluster returns a git checkout, and the flags for the files of one environment.
func newTeamCluster(t *testing.T, name string) (c *cluster, files []string) {
	t.Helper()
	c = newCluster(t, name, 34)
	check(t, os.Remove(c.path("slipway.yaml")))
	for path, content := range teamFiles {
		c.write(t, path, content)
	}
	c.env = append(c.env, "TEAM_TOKEN="+teamMarker, "SLIPWAY_USER=ci")
	c.try("git", "init", "--quiet").ok(t)
	c.commit(t)
	return c, []string{"-f", "base/cluster.yaml", "-f", name + "/overlay.yaml"}
}

func (c *cluster) commit(t *testing.T) string {
	t.Helper()
	c.try("git", "add", "base", "staging", "prod").ok(t)
	c.try("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message=change").ok(t)
	return c.try("git", "rev-parse", "HEAD").ok(t)
}

func (c *cluster) create(t *testing.T, files []string) {
	t.Helper()
	c.tryApply(files...).ok(t)
	c.write(t, "kubeconfig", c.slipway(t, "kubeconfig", "--name", c.name))
}

func TestATeamRunsIt(t *testing.T) {
	step(t, "Staging", func(t *testing.T) {
		c, files := newTeamCluster(t, "staging")
		c.create(t, files)
		equal(t, "the nodes", c.kubectl(t, "get", "nodes", "-o", "name"), "node/staging-control-plane-1")
		equal(t, "the greeting", c.on(t, "control-plane-1", "cat /etc/greeting"), "hello from staging")
		c.on(t, "control-plane-1", "! ss --listening --tcp --numeric | grep :7450")
	})
	c, files := newTeamCluster(t, "prod")
	step(t, "Production", func(t *testing.T) {
		c.create(t, files)
		equal(t, "the nodes", c.kubectl(t, "get", "nodes", "-o", "name"), "node/prod-control-plane-1\nnode/prod-workers-1\nnode/prod-workers-2")
		equal(t, "the greeting", c.on(t, "workers-1", "cat /etc/greeting"), "hello")
		c.slipway(t, "status", "--name", "prod", "--exit-code")
		// What spec --merged prints is the same spec, in one file.
		c.write(t, "slipway.yaml", c.slipway(t, append([]string{"spec", "--merged"}, files...)...))
		c.planIsEmpty(t)
		equal(t, "the applied spec", c.slipway(t, "spec", "--name", "prod"), c.read("slipway.yaml"))
	})
	prometheus := startPrometheus(t, c)
	step(t, "ARevertIsSeen", func(t *testing.T) { aRevertIsSeen(t, c, files, prometheus) })
	step(t, "RollbackFromTheStateAlone", func(t *testing.T) { rollsBackFromTheState(t, c, files) })
	step(t, "DriftAndFailedUnitsAreSeen", func(t *testing.T) { driftIsSeen(t, c, prometheus) })
	step(t, "RebootAll", func(t *testing.T) { rebootsEachOnce(t, c) })
	step(t, "Packages", func(t *testing.T) { packagesAreInstalledAndUpdated(t, c) })
	step(t, "ReplaceAPool", func(t *testing.T) { replacesEachOnce(t, c) })
	step(t, "NoSecretAnywhere", func(t *testing.T) { noMarkerAnywhere(t, c, prometheus) })
}

type historyEntry struct {
	Number                                        int
	Time                                          time.Time
	User, Command, Commit, Result, Summary, Error string
}

func (c *cluster) history(t *testing.T) []historyEntry {
	t.Helper()
	var printed struct{ Entries []historyEntry }
	check(t, json.Unmarshal([]byte(c.slipway(t, "history", "--name", c.name, "--state", c.state, "-o", "json")), &printed))
	return printed.Entries
}

func resultsOf(entries []historyEntry) string {
	var results []string
	for _, entry := range entries {
		results = append(results, entry.Command+" "+entry.Result)
	}
	return strings.Join(results, ", ")
}

const whatWasChanged = `cat /etc/greeting; grep -o 'event-ttl=.*' /etc/kubernetes/manifests/kube-apiserver.yaml
	kubectl --kubeconfig /etc/kubernetes/admin.conf get configmap settings -o 'jsonpath={.data.colour}'`

func rollsBackFromTheState(t *testing.T, c *cluster, files []string) {
	c.write(t, "base/greeting", "good morning\n")
	c.editFile(t, "base/cluster.yaml", "event-ttl: 2h", "event-ttl: 3h")
	c.editFile(t, "base/web/settings.yaml", "blue", "green")
	commit := c.commit(t)
	markdown := c.slipway(t, append([]string{"plan", "-o", "markdown", "--out", "plan.json"}, files...)...)
	contains(t, markdown, "The greatest disruption is **restart**.", "```diff\n", "\n+       good morning\n")
	c.tryApply(append(files, "--plan", "plan.json")...).ok(t)
	equal(t, "after the change", c.on(t, "control-plane-1", whatWasChanged), "good morning\nevent-ttl=3h\ngreen")
	c.awaitCondition(t, "workers-1", "SlipwayReverted", "False")

	// Another machine has a copy of the state, and no file and no variable.
	other := &cluster{name: c.name, dir: t.TempDir(), state: c.state, env: []string{"SLIPWAY_HOME=" + c.state, "SLIPWAY_USER=on-call"}}
	for _, dir := range []string{"base", "prod"} {
		check(t, os.Rename(c.path(dir), c.path(dir+".away")))
	}
	entries := other.history(t)
	equal(t, "the history", resultsOf(entries), "apply succeeded, apply failed, apply succeeded")
	equal(t, "the commit", entries[2].Commit, commit)
	equal(t, "the user", entries[2].User, "ci")
	contains(t, entries[1].Error, "prod-workers-1 reverted", "[secret]")
	contains(t, other.slipway(t, "history", "3", "--name", "prod"), "~ /etc/greeting", "restart kube-apiserver; succeeded")
	contains(t, other.slipway(t, "spec", "--name", "prod"), "event-ttl: 3h")
	other.try(slipwayBin, "rollback", "2", "--name", "prod", "--yes").fails(t, "entry 2 did not succeed")

	rollback := other.try(slipwayBin, "rollback", "--name", "prod", "--yes")
	lacks(t, rollback.ok(t), "secret changed")
	contains(t, rollback.stderr, "Going back to entry 1", "variable TEAM_TOKEN is out of reach, but the cluster has the value", "file licence is out of reach")
	equal(t, "after the rollback", c.on(t, "control-plane-1", whatWasChanged), "hello\nevent-ttl=2h\nblue")
	equal(t, "the secret", c.on(t, "workers-2", "cat /etc/token"), teamMarker)
	last := other.history(t)[3]
	equal(t, "the last entry", last.User+" "+last.Command+" "+last.Result, "on-call rollback 1 succeeded")

	for _, dir := range []string{"base", "prod"} {
		check(t, os.Rename(c.path(dir+".away"), c.path(dir)))
	}
	c.try("git", "checkout", "--quiet", "HEAD~1", "--", "base").ok(t)
	c.slipway(t, append([]string{"plan", "--detailed-exitcode"}, files...)...)
}

func noMarkerAnywhere(t *testing.T, c *cluster, p prometheus) {
	// The marker is where a careless report would find it.
	contains(t, c.on(t, "workers-1", "journalctl --unit chatty.service"), teamMarker)
	recordings := must(filepath.Glob(c.path("state", "prod", "inputs", "*.gz")))
	recorded := c.try("zcat", recordings...).ok(t)
	contains(t, recorded, "TEAM_TOKEN", base64.StdEncoding.EncodeToString([]byte("good morning\n")))
	events := c.kubectl(t, "get", "events", "--all-namespaces", "-o", "yaml")
	contains(t, events, "ChangeReverted", "RunFailed")
	texts := []string{c.read("state/prod/history.json"), c.read("state/prod/state.json"), recorded, events, c.kubectl(t, "get", "nodes", "-o", "yaml")}
	for _, address := range p.targets {
		texts = append(texts, metricsAt(t, address))
	}

	unpacked := func() string {
		c.slipway(t, "diagnose", "--name", "prod", "--out", "report.tar.gz")
		return c.try("tar", "--list", "--file", "report.tar.gz").ok(t) + c.try("tar", "--extract", "--to-stdout", "--file", "report.tar.gz").ok(t)
	}
	withAPI := unpacked()
	contains(t, withAPI, "slipway-prod/nodes.json", "slipway-prod/nodes/prod-workers-1/journal/kubelet.log", "SlipwayReverted", "coredns-", "[secret]")
	c.on(t, "control-plane-1", "systemctl stop kubelet; pkill --signal KILL --exact kube-apiserver")
	c.try(slipwayBin, "status", "--name", "prod", "--exit-code").fails(t, "x the API is down")
	withoutAPI := unpacked()
	contains(t, withoutAPI, "the API is down", "/pods/kube-apiserver-prod-control-plane-1", "prod-workers-2/journal/slipway-agent.log", "Serving securely")
	for _, text := range append(texts, withAPI, withoutAPI) {
		lacks(t, text, append(spellings(teamMarker), "PRIVATE KEY")...)
	}
}
