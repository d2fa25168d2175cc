package plan

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"slipway/internal/cluster/live"
	"slipway/internal/config"
	"slipway/internal/config/builtin"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/revision"
	"slipway/internal/node/stored"
	"slipway/internal/sys/diff"
)

// SavedFormat is the version of a plan file.
const SavedFormat = 1

// Saved is a plan for review, and what it was made from. It holds no secret, so it
// cannot be run: apply plans again from the same input, and demands the same result.
type Saved struct {
	Format int `json:"format"`
	// ClusterUID is empty for a cluster that did not exist.
	ClusterUID string `json:"clusterUID,omitempty"`
	// Inputs holds a digest of each part of the input.
	Inputs map[string]string `json:"inputs"`
	// Revisions holds the one that each node had.
	Revisions map[string]string `json:"revisions,omitempty"`
	Plan      *Plan             `json:"plan"`
}

// Save returns the plan with what it was made from.
func Save(p *Plan, target *config.Target, seen *live.Cluster) Saved {
	saved := Saved{Format: SavedFormat, Plan: p, Inputs: digests(target, seen), Revisions: map[string]string{}}
	if seen.Exists {
		saved.ClusterUID = seen.Record.UID
	}
	for _, step := range p.Steps {
		for _, name := range step.Nodes {
			if n, exists := seen.Nodes.Find(name); exists {
				saved.Revisions[name] = n.Seen.Revision.ID
			}
		}
	}
	return saved
}

// digests are keyed, or they would be a way to guess a secret. A cluster that
// does not exist has no key yet, so its digests leave secret values out.
func digests(target *config.Target, seen *live.Cluster) map[string]string {
	key := ""
	if seen.Exists {
		key = seen.Record.DigestKey
	}
	parts := map[string][]any{"the spec": {target.Spec, target.Kubernetes}, "Slipway's own program": {seen.Agents}}
	for _, pool := range target.Pools {
		name := "what pool " + pool.Name + " gets"
		parts[name] = []any{pool.Revision, pool.UserData}
		if !seen.Exists {
			parts[name] = []any{slices.DeleteFunc(slices.Clone(pool.Revision.Files), func(f revision.File) bool { return f.Secret }), pool.UserData}
		}
	}
	// A chart may make up other values each time, so it counts by its input.
	for _, chart := range target.Charts {
		parts["add-on "+chart.Addon] = []any{chart.PublicDigest}
		if seen.Exists {
			parts["add-on "+chart.Addon] = []any{chart.Digest}
		}
	}
	for _, manifest := range target.Addons {
		if _, isOfChart := target.Chart(manifest.Addon); isOfChart {
			continue
		}
		object := manifest.Object
		if manifest.Addon == builtin.PodIdentity && !seen.Exists {
			continue // Its certificate follows from a key that is not yet chosen.
		}
		if object.GetKind() == "Secret" && !seen.Exists {
			object = kubeobj.Reference(object.GetAPIVersion(), object.GetKind(), object.GetNamespace(), object.GetName())
		}
		parts["add-on "+manifest.Addon] = append(parts["add-on "+manifest.Addon], object.Object)
	}
	all := map[string]string{}
	for name, values := range parts {
		digest := hmac.New(sha256.New, []byte(key))
		_ = json.NewEncoder(digest).Encode(values) // Plain data.
		all[name] = hex.EncodeToString(digest.Sum(nil))
	}
	return all
}

// ParseSaved reads a plan file; source names it in errors.
func ParseSaved(source string, data []byte) (saved Saved, err error) {
	const remedy = "make one with slipway plan --out"
	var header struct{ Format int }
	if err := json.Unmarshal(data, &header); err != nil {
		return saved, fmt.Errorf("%s is no plan file: %w; %s", source, err, remedy)
	}
	if header.Format > SavedFormat {
		return saved, stored.CheckFormat(source, header.Format, SavedFormat)
	}
	if err := json.Unmarshal(data, &saved); err != nil || saved.Format < 1 || saved.Plan == nil || saved.Inputs == nil {
		return saved, fmt.Errorf("%s is no plan file; %s", source, remedy)
	}
	return saved, nil
}

// mostMoved keeps the answer short where everything has moved.
const mostMoved = 20

// Check says what has moved between a reviewed plan and the present one, if anything has.
func (s Saved) Check(now Saved) error {
	switch {
	case s.Plan.Cluster != now.Plan.Cluster:
		return fmt.Errorf("the plan is for the cluster %s, not for %s; nothing was changed", s.Plan.Cluster, now.Plan.Cluster)
	case s.ClusterUID != now.ClusterUID:
		return errors.New("the cluster has been created or deleted since the plan was made; plan again; nothing was changed")
	}
	var moved []string
	for _, name := range slices.Sorted(maps.Keys(merged(s.Inputs, now.Inputs))) {
		if s.Inputs[name] != now.Inputs[name] {
			moved = append(moved, name+" has changed")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Revisions)) {
		if id, isPlanned := now.Revisions[name]; isPlanned && id != s.Revisions[name] {
			moved = append(moved, name+" has another Revision")
		}
	}
	if lines := diff.Text(s.Plan.outline(), now.Plan.outline()); lines != nil {
		moved = append(append(moved, "the steps differ; - was reviewed, + would happen now:"), lines...)
	} else if revision.Hash(s.Plan.Steps) != revision.Hash(now.Plan.Steps) {
		moved = append(moved, "the steps differ in what only -o json shows")
	}
	if moved == nil {
		return nil
	}
	if more := len(moved) - mostMoved; more > 0 {
		moved = append(moved[:mostMoved], "and "+Count(more, "line")+" more")
	}
	return fmt.Errorf("the plan no longer holds; plan again; nothing was changed:\n  %s", strings.Join(moved, "\n  "))
}

// outline is the plan's text, with each step's nodes, and without what differs from one look to the next.
func (p *Plan) outline() []byte {
	var text strings.Builder
	plain := func(_ diff.Op, line string) string { return line }
	for _, step := range p.Steps {
		fmt.Fprintln(&text, columns(step.heading(), step.cost()))
		if step.Nodes != nil {
			fmt.Fprintln(&text, "  on", strings.Join(step.Nodes, ", "))
		}
		for _, line := range step.Changes {
			writeLine(line, &text, plain)
		}
	}
	for _, node := range p.Unreachable {
		fmt.Fprintln(&text, node.Node, "is unreachable")
	}
	return []byte(text.String())
}
