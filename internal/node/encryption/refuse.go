package encryption

import (
	"fmt"
	"slices"
	"strings"
)

// Refusals says what would become unreadable on the way to next, and what to do
// instead. members holds the config in force on each control-plane node.
func Refusals(members []Config, stored []Stored, next Config) []string {
	var resources []string
	for _, s := range stored {
		resources = append(resources, s.Resource)
	}
	var lost, early findings
	for _, resource := range slices.Compact(slices.Sorted(slices.Values(resources))) {
		wanted := next.keysOf(resource)
		for _, member := range members {
			for i, key := range member.keysOf(resource) {
				count := countOf(stored, resource, key.KeyName)
				// The first key is in use even with nothing under it yet: apply itself writes Secrets.
				if !slices.Contains(wanted, key) && (count > 0 || i == 0) {
					isSwapped := slices.ContainsFunc(wanted, func(k Key) bool { return k.KeyName == key.KeyName })
					lost.add(key.KeyName, isSwapped, resource, count)
				}
			}
		}
		if isWrittenTooEarly(members, resource, wanted[0]) {
			early.add(wanted[0].KeyName, false, resource, 0)
		}
	}
	var refusals []string
	for _, f := range lost {
		refusals = append(refusals, f.loss())
	}
	if refusals != nil {
		return refusals // Their advice covers the order of the steps.
	}
	for _, f := range early {
		refusals = append(refusals, fmt.Sprintf("%s would write %s while other control-plane nodes cannot read that yet; "+
			"list it last and apply, then move it first and apply again", f.key, brief(f.resources)))
	}
	return refusals
}

func countOf(stored []Stored, resource string, key KeyName) int {
	if i := slices.IndexFunc(stored, func(s Stored) bool { return s.Resource == resource && s.Key == key }); i >= 0 {
		return stored[i].Count
	}
	return 0
}

// isWrittenTooEarly is false once some member writes with the key, since only finishing that rollout mends it.
func isWrittenTooEarly(members []Config, resource string, key Key) bool {
	return len(members) > 1 &&
		slices.ContainsFunc(members, func(c Config) bool { return !slices.Contains(c.keysOf(resource), key) }) &&
		!slices.ContainsFunc(members, func(c Config) bool { return c.keysOf(resource)[0] == key })
}

// finding gathers the resources that one key matters to.
type finding struct {
	key       KeyName
	isSwapped bool
	resources []string
	objects   int
}

type findings []finding

func (all *findings) add(key KeyName, isSwapped bool, resource string, objects int) {
	i := slices.IndexFunc(*all, func(f finding) bool { return f.key == key && f.isSwapped == isSwapped })
	if i < 0 {
		i = len(*all)
		*all = append(*all, finding{key: key, isSwapped: isSwapped})
	}
	if f := &(*all)[i]; !slices.Contains(f.resources, resource) {
		f.resources = append(f.resources, resource)
		f.objects += objects
	}
}

func (f finding) loss() string {
	what, keep := "is dropped", "keep it, after the provider that is to write"
	if f.isSwapped {
		what, keep = "gets another secret", "keep its secret, add the new one under another name"
	}
	use := fmt.Sprintf("etcd holds %d of %s under it", f.objects, brief(f.resources))
	if f.objects == 0 {
		use = "it still writes " + brief(f.resources)
	}
	return fmt.Sprintf("%s %s, but %s; %s, and apply; once another is first, rewrite the objects of every namespace, Slipway's own too, "+
		"with `kubectl get %s --all-namespaces -o json | kubectl replace -f -`; then drop it",
		f.key, what, use, keep, strings.Join(f.resources, ","))
}

func brief(resources []string) string {
	const most = 3
	if len(resources) > most {
		return fmt.Sprintf("%s and %d more resources", strings.Join(resources[:most], ", "), len(resources)-most)
	}
	return strings.Join(resources, ", ")
}

func (k KeyName) String() string {
	switch provider, version, _ := strings.Cut(k.Provider, ":"); provider {
	case "":
		return "the provider identity (no encryption)"
	case "kms":
		return fmt.Sprintf("the kms %s provider %q", version, k.Name)
	default:
		return fmt.Sprintf("the %s key %q", provider, k.Name)
	}
}
