//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// prometheus is a real one on loopback, with the example rules.
type prometheus struct {
	address string
	targets []string
}

func startPrometheus(t *testing.T, c *cluster) prometheus {
	t.Helper()
	p := prometheus{address: "127.0.0.1:" + freePort(t)}
	for _, address := range strings.Fields(c.kubectl(t, "get", "nodes", "-o", `jsonpath={.items[*].status.addresses[?(@.type=="InternalIP")].address}`)) {
		p.targets = append(p.targets, address+":7450")
	}
	c.write(t, "prometheus.yml", fmt.Sprintf("global: {scrape_interval: 2s, evaluation_interval: 2s}\nrule_files: [%q]\nscrape_configs: [{job_name: slipway, static_configs: [{targets: %s}]}]\n",
		filepath.Join(root, "examples", "team", "alerts.yml"), must(json.Marshal(p.targets))))
	c.try("promtool", "check", "config", "--lint=all", "--lint-fatal", "prometheus.yml").ok(t)
	c.try("promtool", "test", "rules", filepath.Join(root, "test", "e2e", "testdata", "alerts_test.yml")).ok(t)
	daemon(t, c.path("prometheus.log"), nil, "prometheus", "--config.file="+c.path("prometheus.yml"), "--storage.tsdb.path="+c.path("tsdb"), "--web.listen-address="+p.address)
	p.await(t, `slipway_node_info{kubernetes!="",revision!=""} and on (instance) up == 1`, "prod-control-plane-1 prod-workers-1 prod-workers-2")
	for _, address := range p.targets {
		c.feed(metricsAt(t, address), "promtool", "check", "metrics").ok(t)
	}
	return p
}

func get(t *testing.T, address string) ([]byte, error) {
	t.Helper()
	response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address, nil)))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func metricsAt(t *testing.T, address string) string {
	t.Helper()
	text, err := get(t, address+"/metrics")
	check(t, err)
	contains(t, string(text), "slipway_node_info")
	return string(text)
}

// await waits until a query has a result for exactly the given nodes.
func (p prometheus) await(t *testing.T, query, nodes string) {
	t.Helper()
	eventually(t, time.Minute, func() error {
		var answer struct {
			Status string
			Data   struct {
				Result []struct{ Metric map[string]string }
			}
		}
		text, err := get(t, p.address+"/api/v1/query?query="+url.QueryEscape(query))
		if err = cmp.Or(err, json.Unmarshal(text, &answer)); err != nil {
			return err
		}
		var found []string
		for _, series := range answer.Data.Result {
			found = append(found, series.Metric["node"])
		}
		slices.Sort(found)
		if answer.Status != "success" || strings.Join(found, " ") != nodes {
			return fmt.Errorf("%s is not for %q: %s", query, nodes, text)
		}
		return nil
	})
}

// awaitCondition returns its message.
func (c *cluster) awaitCondition(t *testing.T, node, condition, status string) string {
	t.Helper()
	c.kubectl(t, "wait", "node/"+c.node(node), "--for=condition="+condition+"="+status, "--timeout=1m")
	return c.kubectl(t, "get", "node", c.node(node), "-o", `jsonpath={.status.conditions[?(@.type=="`+condition+`")].message}`)
}

func aRevertIsSeen(t *testing.T, c *cluster, files []string, p prometheus) {
	const firing = `ALERTS{alertstate="firing"}`
	p.await(t, `time() - slipway_backup_stored_timestamp_seconds < slipway_backup_interval_seconds`, "prod-control-plane-1")
	p.await(t, `slipway_certificate_expiry_timestamp_seconds - time() > 300 * 86400`, "prod-control-plane-1 prod-workers-1 prod-workers-2")
	p.await(t, firing, "")

	undo := c.editFile(t, "prod/overlay.yaml", "workers: {node: {", `workers: {node: {healthChecks: [{name: licence, timeout: 1s, script: "cat /etc/licence; false"}], `)
	c.tryApply(files...).fails(t, "prod-workers-1 reverted")
	undo()
	p.await(t, `ALERTS{alertstate="firing",alertname="SlipwayChangeReverted"}`, "prod-workers-1")
	contains(t, c.awaitCondition(t, "workers-1", "SlipwayReverted", "True"), "licence")
	contains(t, c.kubectl(t, "describe", "node", "prod-workers-1"), "Normal   Changed", "Warning  ChangeReverted")
	contains(t, c.kubectl(t, "get", "events", "--field-selector=source=slipway,reason=RunFailed"), "Entry 2, slipway apply by ci")
	c.try(slipwayBin, "status", "--name", "prod", "--exit-code").fails(t, "x prod-workers-1 did not keep its last change")
	c.slipway(t, "status", "--name", "prod")

	// An apply of the old spec has nothing to change, and still ends the alert.
	contains(t, c.tryApply(files...).ok(t), "No changes.")
	p.await(t, firing, "")
	c.slipway(t, "status", "--name", "prod", "--exit-code")
}

func driftIsSeen(t *testing.T, c *cluster, p prometheus) {
	c.on(t, "workers-1", "echo "+teamMarker+"-by-hand >>/etc/greeting")
	c.on(t, "workers-2", "systemctl kill --signal=KILL chatty.service")
	equal(t, "the drift", c.awaitCondition(t, "workers-1", "SlipwayDrifted", "True"), "/etc/greeting")
	equal(t, "the failed unit", c.awaitCondition(t, "workers-2", "SlipwayUnitFailed", "True"), "chatty.service")
	p.await(t, `slipway_drift > 0`, "prod-workers-1")
	p.await(t, `slipway_unit_failed{unit="chatty.service"} == 1`, "prod-workers-2")
	c.try(slipwayBin, "status", "--name", "prod", "--exit-code").fails(t, "edited by hand: /etc/greeting", "chatty.service")
	c.tryApply().ok(t)
	p.await(t, `slipway_drift > 0 or slipway_unit_failed == 1`, "")
	c.awaitCondition(t, "workers-1", "SlipwayDrifted", "False")
	c.awaitCondition(t, "workers-2", "SlipwayUnitFailed", "False")
}
