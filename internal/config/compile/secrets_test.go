package compile_test

import (
	"strings"
	"testing"

	"slipway/internal/config/compile"
	"slipway/internal/config/compile/compiletest"
)

// objects is a ConfigMap and a Secret, both called a.
func objects(configMap, secret string) string {
	return "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: " + configMap + "}" +
		"\n---\n{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: " + secret + "}\n"
}

const consumers = `pools:
    - {name: plain, node: {files: [{path: /a, from: {configMap: {name: a, key: K}}}]}}
    - {name: file, node: {files: [{path: /a, from: {secret: {name: a, key: K}}, restart: [a.service]}]}}
    - {name: hook, node: {hooks: [{name: a, script: x, envFrom: [{secret: {name: a}}]}]}}
    - {name: boot, node: {userData: [{name: a, from: {secret: {name: a, key: K}}}]}}
    - {name: ignores, node: {files: [{path: /a, from: {secret: {name: a, key: K}, onChange: ignore}}]}}`

func changedPools(t *testing.T, old, next *compile.Desired) map[string]string {
	t.Helper()
	changed := map[string]string{}
	for i, pool := range next.Pools {
		expect(t, pool.Shape, old.Pools[i].Shape)
		if pool.Revision.ID != old.Pools[i].Revision.ID {
			changed[pool.Name] = work(old.Pools[i].Revision, pool.Revision)
		}
	}
	return changed
}

func TestAChangedConfigMapChangesOnlyThePoolsThatUseIt(t *testing.T) {
	old, next := compiletest.Compile(t, consumers+objects("{K: old}", "{K: s}")), compiletest.Compile(t, consumers+objects("{K: new, L: x}", "{K: s}"))
	expect(t, changedPools(t, old, next), map[string]string{"plain": "1 files, 0 hooks, restart [], reboot false"})
}

func TestRotationReplacesNoNode(t *testing.T) {
	old, next := compiletest.Compile(t, consumers+objects("{K: c}", "{K: old}")), compiletest.Compile(t, consumers+objects("{K: c}", "{K: new}"))
	expect(t, changedPools(t, old, next), map[string]string{
		"file": "1 files, 0 hooks, restart [a.service], reboot false",
		"hook": "1 files, 1 hooks, restart [], reboot false",
		"boot": "1 files, 0 hooks, restart [], reboot false",
	})
	forNew := next.Pool("ignores").Revision
	expect(t, string(fileAt(t, forNew, "/a").Content), "new")
	expect(t, string(fileAt(t, forNew.Inherit(old.Pool("ignores").Revision), "/a").Content), "old")
}

func TestAPoolHoldsOnlyItsOwnSecrets(t *testing.T) {
	var holders []string
	for _, pool := range compiletest.Compile(t, consumers+objects("{K: c}", "{K: MARKER}")).Pools {
		for _, file := range pool.Revision.Files {
			if strings.Contains(string(file.Content), "MARKER") {
				holders = append(holders, pool.Name)
				expect(t, file.Secret && file.Mode&0o077 == 0, true)
			}
		}
	}
	expect(t, holders, []string{"file", "hook", "boot", "ignores"})
}

func TestChangedUserDataNeedsANewMachine(t *testing.T) {
	shape := func(script string) string {
		return compiletest.Compile(t, "node: {userData: [{name: a, content: '"+script+"'}]}").Pools[0].Shape["user data"]
	}
	if shape("#!/bin/sh") == shape("#!/bin/bash") {
		t.Error("the shape is the same")
	}
}
