//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

type mapping = map[string]any

func parseMapping(t *testing.T, text string) mapping {
	t.Helper()
	var parsed mapping
	if err := yaml.UnmarshalStrict([]byte(text), &parsed); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return parsed
}

func (b *faultBed) writeSpec(t *testing.T, document mapping) {
	t.Helper()
	b.write(t, "slipway.yaml", string(must(yaml.Marshal(document))))
}

// patched returns a Cluster document with patches merged over its spec field.
func patched(t *testing.T, document mapping, patches ...string) mapping {
	t.Helper()
	for _, patch := range patches {
		document = mergeMappings(document, mapping{"spec": parseMapping(t, patch)})
	}
	return document
}

// mergeMappings merges by key, and lists of named things by name or path. A null removes. It changes neither argument.
func mergeMappings(base, patch mapping) mapping {
	merged := mapping{}
	maps.Copy(merged, base)
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(merged, key)
		case mapping:
			old, _ := base[key].(mapping)
			merged[key] = mergeMappings(old, value)
		case []any:
			old, _ := base[key].([]any)
			merged[key] = mergeLists(old, value)
		default:
			merged[key] = value
		}
	}
	return merged
}

func mergeLists(base, patch []any) []any {
	merged := slices.Clone(base)
	for _, item := range patch {
		name := nameOf(item)
		if name == nil {
			return patch
		}
		i := slices.IndexFunc(base, func(old any) bool { return nameOf(old) == name })
		if i < 0 {
			merged = append(merged, item)
		} else {
			merged[i] = mergeMappings(base[i].(mapping), item.(mapping))
		}
	}
	return merged
}

func nameOf(item any) any {
	fields, _ := item.(mapping)
	if name, ok := fields["name"]; ok {
		return name
	}
	return fields["path"]
}

// The rest writes patches. Each argument named fields is the inside of a YAML flow mapping.

func poolPatch(fields string) string { return "pools: [{name: workers, " + fields + "}]" }

func workerPatch(fields string) string { return poolPatch("node: {" + fields + "}") }

func kubeletPatch(fields string) string { return workerPatch("kubelet: {" + fields + "}") }

func componentPatch(component, fields string) string {
	return "controlPlane: {" + component + ": {" + fields + "}}"
}

func fileField(path, content string) string {
	return fmt.Sprintf("files: [{path: %s, content: %q}]", path, content)
}

func flagFileField(name, flag, content string) string {
	return fmt.Sprintf("files: [{name: %s, flag: %s, content: %q}]", name, flag, content)
}

func containerdPatch(name, toml string) string {
	return workerPatch(fileField("/etc/containerd/conf.d/"+name+".toml", "version = 3\n"+toml+"\n"))
}

func dropInPatch(unit string, lines ...string) string {
	return workerPatch(fmt.Sprintf("units: [{name: %s, dropIns: [{name: 50-ours.conf, content: %q}]}]", unit, serviceSection(lines)))
}

// serviceField is an enabled service with the given lines under [Service].
func serviceField(name string, lines ...string) string {
	return fmt.Sprintf("units: [{name: %s.service, content: %q}]", name, serviceSection(lines)+"[Install]\nWantedBy=multi-user.target\n")
}

func serviceSection(lines []string) string { return "[Service]\n" + strings.Join(lines, "\n") + "\n" }

// oneshotPatch is a service that runs a script when it starts and, unless stop is empty, another when it stops.
func oneshotPatch(name, start, stop string) string {
	lines := []string{"Type=oneshot", "RemainAfterExit=yes", "ExecStart=" + unitCommand(start)}
	if stop != "" {
		lines = append(lines, "ExecStop="+unitCommand(stop))
	}
	return workerPatch(serviceField(name, lines...))
}

func unitCommand(script string) string {
	return fmt.Sprintf("/bin/bash -ec %q", strings.NewReplacer("$", "$$", "%", "%%").Replace(script))
}

// nftFilter is a script that adds a table with one rule.
func nftFilter(table, hook, rule string) string {
	return fmt.Sprintf("nft 'add table ip %[1]s; add chain ip %[1]s rules { type filter hook %[2]s priority -10; }; "+
		"add rule ip %[1]s rules %[3]s'", table, hook, rule)
}

func firewallPatch(table, hook, rule string) string {
	return oneshotPatch(table, nftFilter(table, hook, rule), "nft delete table ip "+table)
}
