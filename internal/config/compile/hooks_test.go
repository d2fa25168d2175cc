package compile_test

import (
	"fmt"
	"testing"

	"slipway/internal/node/revision"
)

func TestHooksKeepTheirOrderStageAndFrequency(t *testing.T) {
	r := controlPlane(t, "node: {hooks: [{name: z, script: x, run: everyBoot}, {name: a, script: x, stage: beforeJoin, timeout: 9s, onFailure: warn}]}")
	var got []string
	for _, hook := range r.Hooks {
		got = append(got, fmt.Sprintf("%s %s %s %s %t", hook.Name, hook.Stage, hook.Run, hook.Timeout, hook.WarnOnly))
	}
	expect(t, got, []string{"z afterJoin everyBoot 5m0s false", "a beforeJoin once 9s true"})
}

func TestUsersTextStaysText(t *testing.T) {
	const text = `echo "$HOME" '%n' $(id) ${a:-\b} {{x}} <&> # é`
	quoted := fmt.Sprintf("%q", text)
	r := controlPlane(t, "node: {hooks: [{name: a, script: "+quoted+", env: {A: "+quoted+", B: 1.10}}, {name: b, container: {image: busybox, command: ["+quoted+"]}}]}")
	expect(t, string(fileAt(t, r, r.Hooks[0].Script).Content), text)
	expect(t, variables(t, r, r.Hooks[0]), map[string]string{"A": text, "B": "1.10"})
	expect(t, r.Hooks[1].Command, []string{text})
}

func variables(t *testing.T, r *revision.Revision, hook revision.Hook) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, path := range hook.EnvFiles {
		decodeFile(t, r, path, &all)
	}
	return all
}

func TestLaterSourcesOfVariablesWin(t *testing.T) {
	r := controlPlane(t, "node: {hooks: [{name: a, script: x, env: {C: env}, envFrom: [{configMap: {name: a}}, {secret: {name: a}}]}]}"+
		objects("{A: map, B: map, C: map}", "{B: secret, C: secret}"))
	expect(t, variables(t, r, r.Hooks[0]), map[string]string{"A": "map", "B": "secret", "C": "env"})
}
