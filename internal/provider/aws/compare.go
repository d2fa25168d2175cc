package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"slipway/internal/effect"
	"slipway/internal/provider"
	"slipway/internal/provider/aws/template"
	"slipway/internal/sys/diff"
)

func (p *Provider) change(part string, op diff.Op, lines ...effect.Effect) provider.Stack {
	change := provider.Stack{Name: p.stackName(part), Op: op, Changes: lines, NeedsNodes: part == template.AddonsPart}
	if pool, isPool := strings.CutPrefix(part, template.PoolPrefix); isPool {
		change.Pool = pool
	}
	for i, line := range lines {
		lines[i].LosesData = line.Replaces && line.Type == "AWS::EC2::Volume"
	}
	change.Restarts, change.Destroys = template.Cost(lines)
	return change
}

func (p *Provider) compare(ctx context.Context, s *survey, part string) (provider.Stack, error) {
	next, err := s.Build(part)
	if err != nil {
		return provider.Stack{}, err
	}
	change, found := p.change(part, diff.Plus), s.stacks[part]
	if found != nil && found.trouble() != "" {
		change.Changes = []effect.Effect{{Op: diff.Tilde, What: "the stack", Note: found.trouble()}}
	}
	if !found.stands() {
		change.Changes = append(change.Changes, template.Compare(nil, next)...)
		return change, nil
	}
	old, err := p.templateOf(ctx, found)
	if err != nil {
		return change, err
	}
	if err := p.checkUpgrade(s, old); err != nil {
		return change, err
	}
	lines := slices.Concat(change.Changes, template.Compare(old, next), p.compareTags(found))
	if part == template.NetworkPart && p.recall().Layout.Region == "" && slices.ContainsFunc(lines, movesNetwork) {
		return change, fmt.Errorf("the stack %s has another VPC or other subnets than the spec, and the control plane would lose its addresses; give network its earlier fields", found.name)
	}
	if lines, err = p.markReplacements(ctx, found, old, next, lines); err != nil {
		return change, err
	}
	if lines == nil && part == template.IssuerPart {
		if lines, err = p.compareIssuer(ctx); err != nil {
			return change, err
		}
	}
	if _, isKept := s.Outputs[part]; lines == nil && isKept && !maps.Equal(found.outputs, p.recall().Outputs[part]) {
		lines = []effect.Effect{{Op: diff.Tilde, What: "its outputs", Note: "are recorded"}}
	}
	if g, exists := s.groups[change.Pool]; lines == nil && exists && !p.Stopped() {
		lines = g.drift(p.pool(change.Pool))
	}
	return p.change(part, diff.Tilde, lines...), nil
}

// movesNetwork is the guard for a state that was restored, and so has no layout to compare.
func movesNetwork(line effect.Effect) bool {
	return line.Op != diff.Plus && (line.Type == "AWS::EC2::VPC" || line.Type == "AWS::EC2::Subnet")
}

func (p *Provider) compareTags(found *stack) []effect.Effect {
	old, _ := yaml.Marshal(found.tags) // Plain data.
	next, _ := yaml.Marshal(p.stackTags())
	if text := diff.Text(old, next); text != nil {
		return []effect.Effect{{Op: diff.Tilde, What: "tags", Diff: text}}
	}
	return nil
}

// compareOthers returns the stacks that the spec no longer has, and those of members.
func (p *Provider) compareOthers(ctx context.Context, s *survey) (changes []provider.Stack, err error) {
	wanted := s.Parts()
	for _, part := range slices.Sorted(maps.Keys(s.stacks)) {
		found, member := s.stacks[part], memberOfPart(part)
		switch {
		case slices.Contains(wanted, part):
		case member > 0 && member <= p.memberCount():
			if found.stands() {
				changes = append(changes, p.change(part, diff.Tilde, p.compareTags(found)...))
			}
		case !found.stands():
			changes = append(changes, p.change(part, diff.Minus, effect.Effect{Op: diff.Minus, What: "the stack", Note: fmt.Sprint("is ", found.status)}))
		default:
			old, err := p.templateOf(ctx, found)
			if err != nil {
				return nil, err
			}
			lines := template.Compare(old, nil)
			if address := s.Outputs[template.ControlPlanePart][template.MemberOutput(member, "Address")]; address != "" && part == template.EtcdPart(member) {
				lines = append(lines, effect.Effect{Op: diff.Minus, What: "the address " + address, OneWay: true})
			}
			changes = append(changes, p.change(part, diff.Minus, lines...))
		}
	}
	return changes, nil
}
