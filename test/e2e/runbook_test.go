//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// answering gives the answer that an operator would give to each question.
const answering = `slipway() {
	case "$1 $2" in
	apply* | restore* | node*) set -- "$@" --yes --allow-data-loss ;;
	rotate* | "access revoke") set -- "$@" --yes ;;
	esac
	"$SLIPWAY" "$@"
}
kubectl() { "$KUBECTL" "$@"; }
`

var commandBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// follow runs one block of a runbook's commands, counted from 1, and returns all that they print.
func (c *cluster) follow(t *testing.T, runbook string, block int) string {
	t.Helper()
	_, section, found := strings.Cut(string(must(os.ReadFile(filepath.Join(root, "docs", "runbooks.md")))), "\n## "+runbook+"\n")
	equal(t, "there is the runbook "+runbook, found, true)
	section, _, _ = strings.Cut(section, "\n## ")
	commands := commandBlock.FindAllStringSubmatch(section, -1)[block-1][1]
	began := time.Now()
	r := c.try("env", "SLIPWAY="+slipwayBin, "KUBECTL="+kubectlBin, "bash", "-ec", answering+commands)
	r.ok(t)
	t.Logf("after %s:\n%s", time.Since(began).Round(time.Second), commands)
	return r.all()
}

// keeper writes one file to its volume, and only once.
const keeper = `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: keeper}
spec:
  selector: {matchLabels: {app: keeper}}
  template:
    metadata: {labels: {app: keeper}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: busybox:stable
          command: [sh, -c, 'test -e /data/id || cat /proc/sys/kernel/random/uuid >/data/id; exec sleep 1d']
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}]
`

// newProd returns the cluster of the runbooks, which is yet to be applied. It has a workload with a volume.
func newProd(t *testing.T, network, members int) (b *hostBed, controlPlane []string, worker string) {
	t.Helper()
	b = newHostBed(t, "prod", network)
	for i := range members {
		controlPlane = append(controlPlane, b.add(t, 11+i))
	}
	worker = b.add(t, 21)
	b.write(t, "keeper.yaml", keeper)
	b.writeWebServer(t, 1)
	b.extend(t, `
  node: {`+ignoreTheDisk+`}
  platform: {storage: true}
  addons: [{name: app, manifests: [web.yaml, keeper.yaml]}]
  controlPlane:
    hosts: [`+strings.Join(controlPlane, ", ")+`]
    endpoint: {virtualIP: `+b.prefix+`100}
  pools: [{name: workers, hosts: [`+worker+`]}]
`)
	return b, controlPlane, worker
}

// lose ends a host for good.
func (b *hostBed) lose(t *testing.T, address string) {
	t.Helper()
	b.engine(t, "kill", b.ids[address])
	b.engine(t, "wait", b.ids[address])
}

// kept returns what the workload has in its volume.
func (c *cluster) kept(t *testing.T) (content string) {
	t.Helper()
	eventually(t, 3*time.Minute, func() error {
		r := c.try(kubectlBin, "exec", "keeper-0", "--request-timeout=5s", "--", "cat", "/data/id")
		content = r.stdout
		if r.status != 0 || content == "" {
			return fmt.Errorf("the volume cannot be read: %s", r.all())
		}
		return nil
	})
	return content
}

type listedBackup struct {
	Name    string
	Created time.Time
	Places  []string
}

// awaitBackup returns the newest, once that was made after a time and lies in so many places.
func (c *cluster) awaitBackup(t *testing.T, after time.Time, places int) (newest listedBackup) {
	t.Helper()
	eventually(t, 2*time.Minute, func() error {
		var all []listedBackup
		check(t, json.Unmarshal([]byte(c.slipway(t, "backup", "list", "-o", "json")), &all))
		if len(all) == 0 || all[0].Created.Before(after.Truncate(time.Second)) || len(all[0].Places) < places {
			return fmt.Errorf("there are %+v: %v", all, c.status(t).Warnings)
		}
		newest = all[0]
		return nil
	})
	return newest
}
