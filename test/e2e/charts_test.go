//go:build e2e

package e2e

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"
)

const shopAndSite = `    - name: shop
      helm: {chart: ./shop, namespace: shop, values: {greeting: hello}, valuesFrom: [{env: SHOP_PASSWORD, path: password}]}
    - {name: site, kustomize: site/prod}
`

func chartsAndKustomizations(t *testing.T, c *cluster) {
	shop := func(t *testing.T, args ...string) string {
		t.Helper()
		return c.kubectl(t, append(args, "--namespace=shop")...)
	}
	keys := func(t *testing.T) []string {
		return strings.Fields(shop(t, "get", "secret", "keys", "-o", "jsonpath={.data.kept} {.data.fresh}"))
	}
	showsNoPassword := func(t *testing.T, output string) {
		t.Helper()
		lacks(t, output, marker, base64.StdEncoding.EncodeToString([]byte("admin:" + marker))[:20])
	}
	var installed []string
	step(t, "Install", func(t *testing.T) {
		c.env = append(c.env, "SHOP_PASSWORD="+marker+"-one")
		c.extend(t, shopAndSite)
		c.slipway(t, "plan", "--out", "reviewed.json")
		showsNoPassword(t, c.read("reviewed.json"))
		matches(t, c.apply(t, "--plan", "reviewed.json"), `(?s)Job shop/b-first.*Job shop/a-second.*Deployment shop/shop.*Job shop/visit +post-install hook`)
		equal(t, "the hooks that are left", shop(t, "get", "jobs", "-o", "name"), "job.batch/a-second\njob.batch/b-first")
		times := strings.Fields(shop(t, "get", "job/b-first", "job/a-second", "deployment/shop", "-o",
			"jsonpath={range .items[*]}{.metadata.creationTimestamp} {.status.completionTime} {end}"))
		equal(t, "each began when the one before had ended", slices.IsSorted(times), true)
		installed = keys(t)
		c.planIsEmpty(t)
	})
	step(t, "Upgrade", func(t *testing.T) {
		c.env = append(c.env, "SHOP_PASSWORD="+marker+"-two")
		c.edit(t, "greeting: hello", "greeting: welcome, banner: false")
		c.editFile(t, "site/prod/kustomization.yaml", "text=one", "text=two")
		plan := c.apply(t)
		contains(t, plan, "value: welcome", "[another secret]", "- ConfigMap shop/banner", "pre-upgrade hook", "- ConfigMap default/prod-page-")
		showsNoPassword(t, plan)
		equal(t, "what the chart looks up", keys(t)[0], installed[0])
		equal(t, "what it makes up is the same", keys(t)[1] == installed[1], false)
		equal(t, "the site", c.kubectl(t, "exec", "deployment/prod-site", "--", "sh", "-c", "echo $text"), "two")
		c.planIsEmpty(t)
	})
	step(t, "Revert", func(t *testing.T) {
		showsNoPassword(t, reverts(t, c, c.edit(t, "greeting: welcome", "greeting: never, migration: 3"),
			"x add-on shop reverted", "Job shop/migrate has failed", "migrating with [secret]", "What these hooks did is not undone: Job shop/migrate."))
		before := keys(t)
		undoChart, undoSite := c.edit(t, "greeting: welcome", "greeting: never"), c.editFile(t, "site/prod/kustomization.yaml", "text=two", "text=broken")
		reverts(t, c, func() { undoChart(); undoSite() }, "x add-on site reverted", "Deployment default/prod-site keeps crashing")
		equal(t, "the chart's Secret", keys(t)[1], before[1])
		contains(t, shop(t, "get", "deployment", "shop", "-o", "yaml"), "value: welcome")
	})
	step(t, "Leave", func(t *testing.T) {
		spec, _, _ := strings.Cut(c.read("slipway.yaml"), "    - name: shop\n")
		c.write(t, "slipway.yaml", spec)
		c.apply(t)
		equal(t, "what is left", shop(t, "get", "jobs,deployments,secrets,configmaps", "-o", "name"), "configmap/kube-root-ca.crt\nconfigmap/ledger")
		lacks(t, c.kubectl(t, "get", "secrets,configmaps,deployments", "-A", "-o", "name"), "slipway-chart", "prod-")
	})
}
