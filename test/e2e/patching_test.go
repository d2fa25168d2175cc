//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// caller asks cluster DNS for the Service, and calls it, from every node that is not drained. Each line of its log is one try.
const caller = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: caller}
spec:
  selector: {matchLabels: {app: caller}}
  template:
    metadata: {labels: {app: caller}}
    spec:
      tolerations: [{operator: Exists}]
      terminationGracePeriodSeconds: 1
      volumes: [{name: log, hostPath: {path: /var/caller, type: DirectoryOrCreate}}]
      containers:
        - name: caller
          image: busybox:stable
          volumeMounts: [{name: log, mountPath: /log}]
          command:
            - sh
            - -c
            - while sleep 0.2; do echo "$(date +%s) $(timeout 4 wget -qO- http://web.default.svc.cluster.local. 2>&1 || echo failed)" >>/log/calls; done
`

// cordons notes in which seconds each node was cordoned. A node has no workload of its own then, and may be booting.
type cordons struct {
	mu   sync.Mutex
	away map[string]bool
}

func watchCordons(t *testing.T, c *cluster) *cordons {
	w := &cordons{away: map[string]bool{}}
	go func() {
		for cordoned := []string{}; t.Context().Err() == nil; time.Sleep(300 * time.Millisecond) {
			if r := c.try(kubectlBin, "get", "nodes", "--request-timeout=1s", "--field-selector=spec.unschedulable=true", "-o", "jsonpath={.items[*].metadata.name}"); r.status == 0 {
				cordoned = strings.Fields(r.stdout)
			}
			w.mu.Lock()
			for _, node := range cordoned {
				for ago := range int64(3) {
					w.away[fmt.Sprint(node, " ", time.Now().Unix()-ago)] = true
				}
			}
			w.mu.Unlock()
		}
	}()
	return w
}

// answeredThroughout demands an answer to every call from a node in service, and one in every five seconds.
func (w *cordons) answeredThroughout(t *testing.T, c *cluster, nodes []string, from, until time.Time) {
	t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	answered, calls := map[int64]bool{}, 0
	for _, node := range nodes {
		for line := range strings.Lines(c.on(t, node, "cat /var/caller/calls")) {
			stamp, answer, _ := strings.Cut(line, " ")
			second, err := strconv.ParseInt(stamp, 10, 64)
			if err != nil || second < from.Unix() || w.away[c.node(node)+" "+stamp] {
				continue
			}
			if !strings.HasPrefix(answer, "served on") {
				t.Errorf("a call from %s failed at %s: %s", node, time.Unix(second, 0).Format(time.TimeOnly), answer)
			}
			answered[second/5], calls = true, calls+1
		}
	}
	for second := from.Unix() + 5; second < until.Unix()-5; second += 5 {
		if !answered[second/5] {
			t.Errorf("no call was made around %s", time.Unix(second, 0).Format(time.TimeOnly))
		}
	}
	t.Logf("%d calls in %s", calls, until.Sub(from).Round(time.Second))
}

var teamNodes = []string{"control-plane-1", "workers-1", "workers-2"}

func (c *cluster) bootCounts(t *testing.T) (counts string) {
	t.Helper()
	for _, node := range teamNodes {
		counts += c.on(t, node, "wc -l </var/boots")
	}
	return counts
}

func rebootsEachOnce(t *testing.T, c *cluster) {
	c.feed(caller, kubectlBin, "apply", "-f", "-").ok(t)
	for _, node := range teamNodes {
		c.awaitOn(t, node, "tail -1 /var/caller/calls | grep served")
	}
	equal(t, "the boots before", c.bootCounts(t), "111")
	watch, began := watchCordons(t, c), time.Now().Add(time.Second)

	first := c.background(t, "prod-workers-1: booting", "node", "reboot", "--all", "--name", "prod", "--yes")
	equal(t, "the run", resultsOf(c.history(t)[5:]), "node reboot --all running")
	kill(t, first)
	contains(t, strings.Join(c.status(t).Warnings, "\n"), "slipway node reboot --all has 2 nodes left")
	again := c.try(slipwayBin, "node", "reboot", "--all", "--name", "prod", "--yes")
	lacks(t, again.ok(t), "control-plane")
	contains(t, again.stderr, "this goes on with the run of")

	watch.answeredThroughout(t, c, teamNodes, began, time.Now())
	equal(t, "the boots after", c.bootCounts(t), "222")
	equal(t, "the history", resultsOf(c.history(t)[5:]), "node reboot --all interrupted, node reboot --all succeeded")
	equal(t, "cordoned nodes", c.kubectl(t, "get", "nodes", "--field-selector=spec.unschedulable=true", "-o", "name"), "")
	c.kubectl(t, "delete", "daemonset", "caller")
	c.slipway(t, "status", "--name", "prod", "--exit-code")
}

// publish builds a package with dpkg-deb, and adds it to the flat repository in repo.
func (c *cluster) publish(t *testing.T, name, version, postinst string) {
	t.Helper()
	source := filepath.Join("packages", name+"-"+version)
	c.write(t, source+"/DEBIAN/control", "Package: "+name+"\nVersion: "+version+"\nArchitecture: all\nMaintainer: test <test@example.com>\nDescription: for a test\n")
	c.write(t, source+"/DEBIAN/postinst", "#!/bin/sh\n"+postinst+"\n")
	c.write(t, source+"/usr/share/"+name+"/version", version)
	c.try("sh", "-ec", `chmod 755 "$0/DEBIAN/postinst"; mkdir -p repo; dpkg-deb --root-owner-group --build "$0" repo >/dev/null; cd repo
		for deb in *.deb; do
			dpkg-deb --field "$deb"
			printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$deb" "$(wc -c <"$deb")" "$(sha256sum "$deb" | cut -d' ' -f1)"
		done >Packages`, source).ok(t)
}

func packagesAreInstalledAndUpdated(t *testing.T, c *cluster) {
	const versions = "cat /usr/share/greeter/version; echo; cat /usr/share/pinned/version"
	c.publish(t, "greeter", "1.0", "")
	c.publish(t, "pinned", "1.0", "")
	c.publish(t, "pinned", "1.1", "")
	// Without a time, as apt would take a list of the same second for the one that it has.
	repository := serve(t, c.gateway, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, err := os.ReadFile(c.path("repo", path.Base(r.URL.Path))); err == nil {
			_, _ = w.Write(content)
		} else {
			http.NotFound(w, r)
		}
	}))
	c.write(t, "packages.yaml", `{apiVersion: slipway/v1, kind: Overlay, spec: {node: {packages: [greeter, pinned=1.0],
		files: [{path: /etc/apt/sources.list, content: "deb [trusted=yes] http://`+repository+` ./\n"}]}}}`)
	files := []string{"-f", "slipway.yaml", "-f", "packages.yaml"}
	contains(t, c.tryApply(files...).ok(t), "+ package greeter", "one-way")
	equal(t, "what was installed", c.on(t, "workers-2", versions), "1.0\n1.0")
	c.try(slipwayBin, "rollback", "--name", "prod", "--yes").fails(t, "would cross what cannot be undone", "workers: + package greeter", "--cross-one-way")

	undo := c.editFile(t, "packages.yaml", "greeter,", "greeter, no-such-package,")
	c.tryApply(files...).fails(t, "reverted", "Unable to locate package no-such-package")
	undo()
	c.tryApply(files...).ok(t)
	update := []string{"node", "update", "--name", "prod", "--yes"}
	equal(t, "with nothing newer", c.slipway(t, append(update, "--all")...), "No node has anything to do.")

	// Only the second worker's upgrade asks for a reboot. The CLI dies while dpkg runs on the first.
	c.publish(t, "greeter", "2.0", `touch /run/upgrading; sleep 3; [ "$(cat /etc/hostname)" != prod-workers-2 ] || touch /run/reboot-required`)
	first := c.background(t, "upgrading 1 package", append(update, "--pool", "workers")...)
	c.awaitOn(t, "workers-1", "test -e /run/upgrading")
	kill(t, first)
	plan := c.slipway(t, append(update, "--pool", "workers")...)
	contains(t, plan, "~ package greeter", "1.0 to 2.0; one-way")
	lacks(t, plan, "pinned")
	for node, want := range map[string]string{"control-plane-1": "1.0\n1.0", "workers-1": "2.0\n1.0", "workers-2": "2.0\n1.0"} {
		equal(t, "the versions on "+node, c.on(t, node, "test -z \"$(dpkg --audit)\"; "+versions), want)
	}
	equal(t, "the boots", c.bootCounts(t), "223")
	c.slipway(t, "status", "--name", "prod", "--exit-code")
}

func replacesEachOnce(t *testing.T, c *cluster) {
	// The repository has ended with its step.
	c.slipway(t, "rollback", "1", "--name", "prod", "--yes", "--cross-one-way")
	old := []string{c.containerID(t, "workers-1"), c.containerID(t, "workers-2")}
	replace := []string{"node", "replace", "--pool", "workers", "--name", "prod", "--yes"}
	kill(t, c.background(t, "prod-workers-2: creating the machine", replace...))
	first := c.containerID(t, "workers-1")
	lacks(t, c.slipway(t, replace...), "prod-workers-1")
	equal(t, "the first worker", c.containerID(t, "workers-1"), first)
	lacks(t, first+c.containerID(t, "workers-2"), old...)
	c.planIsEmpty(t)
	c.kubectl(t, "rollout", "status", "deployment/web", "--timeout=1m")
	c.slipway(t, "status", "--name", "prod", "--exit-code")
}
