package compile_test

import (
	"strings"
	"testing"

	"slipway/internal/config/compile/compiletest"
)

// busy uses several fields that are maps, where order could creep in.
const busy = `registry: {url: r.test, mirrors: {docker.io: 'https://a.test', quay.io: 'https://b.test', ghcr.io: 'https://c.test'}}
  authentication: {aws: {backendMode: [DynamicFile, CRD]}}
  controlPlane: {apiServer: {args: {v: 2, profiling: false, event-ttl: 1h}}}
  pools: [{name: a, labels: {a: b, c: d}}]
  node:
    kubelet: {maxPods: 60, featureGates: {A: true, B: false}}
    sysctls: {net.a: 1, net.b: 2, net.c: 3}
    proxy: {http: 'http://p.test', https: 'http://p.test'}
    units: [{name: a@1.service, enable: true}, {name: a@2.service, enable: true}, {name: a@.service, content: "[Service]\nNice=1"}]
    mounts: [{path: /a, what: tmpfs}, {path: /b, what: tmpfs}]
    hooks: [{name: a, script: x, env: {A: 1, B: 2, C: 3}}]
    userData: [{name: a, content: '#!/bin/sh'}]`

func TestTheSameSpecGivesTheSameBytes(t *testing.T) {
	first := compiletest.Compile(t, busy)
	for range 10 {
		again := compiletest.Compile(t, busy)
		expect(t, again.Pools, first.Pools)
		expect(t, again.CoreAddons, first.CoreAddons)
	}
}

func TestAnEditDisturbsOnlyWhatReadsIt(t *testing.T) {
	for _, c := range []struct{ name, fields, want string }{
		{"a file", "node: {files: [{path: /a, content: 'VALUE'}]}", "1 files, 0 hooks, restart [], reboot false"},
		{"a file with a reader", "node: {files: [{path: /a, content: 'VALUE', restart: [a.service]}]}", "1 files, 0 hooks, restart [a.service], reboot false"},
		{"containerd's settings", "node: {files: [{path: /etc/containerd/conf.d/a.toml, content: oom_score = VALUE}]}", "1 files, 0 hooks, restart [containerd.service], reboot false"},
		{"a mirror", "registry: {mirrors: {docker.io: 'https://mVALUE.test'}}", "1 files, 0 hooks, restart [], reboot false"},
		{"kubelet's settings", "node: {kubelet: {maxPods: VALUE}}", "1 files, 0 hooks, restart [kubelet.service], reboot false"},
		{"a unit", `node: {units: [{name: a.service, enable: true, content: "[Service]\nNice=VALUE"}]}`, "1 files, 0 hooks, restart [a.service], reboot false"},
		{"a module's options", "node: {files: [{path: /etc/modprobe.d/a.conf, content: 'VALUE'}]}", "1 files, 0 hooks, restart [], reboot true"},
		{"an audit policy", apiServer("files: [{name: a, flag: audit-policy-file, content: 'VALUE'}]"), "1 files, 0 hooks, restart [kube-apiserver], reboot false"},
		{"a file in a volume", apiServer("extraVolumes: [{hostPath: /srv}]") + "  node: {files: [{path: /srv/a, content: 'VALUE'}]}", "1 files, 0 hooks, restart [kube-apiserver], reboot false"},
		{"a scheduler flag", "controlPlane: {scheduler: {args: {v: VALUE}}}", "1 files, 0 hooks, restart [kube-scheduler], reboot false"},
		{"a hook's variable", "node: {hooks: [{name: a, script: x, env: {A: VALUE}}, {name: b, script: x}]}", "1 files, 1 hooks, restart [], reboot false"},
		{"another pool", "pools: [{name: a, count: VALUE, node: {kubelet: {maxPods: VALUE}}}]", "nothing"},
	} {
		t.Run(c.name, func(t *testing.T) {
			old, next := controlPlane(t, strings.ReplaceAll(c.fields, "VALUE", "1")), controlPlane(t, strings.ReplaceAll(c.fields, "VALUE", "2"))
			expect(t, work(old, next), c.want)
		})
	}
}

func TestFlagsAreSetInEachVersion(t *testing.T) {
	for _, version := range []string{"1.33", "1.34"} {
		r := controlPlane(t, apiServer("args: {event-ttl: 2h}")+"  kubernetes: {version: "+version+"}")
		expect(t, apiServerOf(t, r).flag("event-ttl"), []string{"2h"})
	}
}

func TestTheControlPlaneTakesWorkloadsUntilAPoolWould(t *testing.T) {
	for pools, taints := range map[string]int{"[]": 0, "[{name: a, count: 0}]": 0, "[{name: a, taints: ['a:NoSchedule']}]": 0, "[{name: a}]": 1} {
		expect(t, len(compiletest.Compile(t, "pools: "+pools).Pools[0].Marks.Taints), taints)
	}
}
