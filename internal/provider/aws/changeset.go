package aws

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"slipway/internal/aws/awsapi"
	"slipway/internal/effect"
	"slipway/internal/provider/aws/template"
	"slipway/internal/sys/diff"
)

// markReplacements asks CloudFormation which of the lines' resources an update would make anew.
func (p *Provider) markReplacements(ctx context.Context, s *stack, old, next *template.Template, lines []effect.Effect) ([]effect.Effect, error) {
	// Until an earlier stack has made a value, or this one is at rest, there can be no change set. Deploy makes one all the same.
	if !modifiesResources(old, next) || len(next.Parameters) > 0 || s.trouble() != "" {
		return lines, nil
	}
	replacements, err := p.replacements(ctx, s, old, next)
	if awsapi.IsDenied(err) {
		p.about.Warn(fmt.Sprintf("%v, so that a plan can tell a resource that is replaced from one that is updated", err))
		return lines, nil
	}
	return template.WithReplacements(lines, replacements), err
}

// checkReplacements refuses an update that would replace more than the plan's lines name.
func (p *Provider) checkReplacements(ctx context.Context, s *stack, old, next *template.Template, planned []effect.Effect) error {
	if !modifiesResources(old, next) {
		return nil
	}
	replacements, err := p.replacements(ctx, s, old, next)
	if awsapi.IsDenied(err) {
		return nil // The plan has warned of that.
	}
	for _, r := range replacements {
		if !slices.ContainsFunc(planned, func(line effect.Effect) bool { return line.Name == r.Name && line.Replaces }) {
			return fmt.Errorf("the stack %s would replace %s (%s), which the plan could not know; it is unchanged, so plan and apply again", s.name,
				r.Name, r.Type)
		}
	}
	return err
}

func modifiesResources(old, next *template.Template) bool {
	return slices.ContainsFunc(template.Compare(old, next), func(line effect.Effect) bool { return line.Op == diff.Tilde && next.Resources[line.Name] != nil })
}

// replacements leaves out what only may be replaced but has a name: such an update is made in place, or fails.
func (p *Provider) replacements(ctx context.Context, s *stack, old, next *template.Template) (found []template.Replacement, err error) {
	changes, err := p.preview(ctx, s, next)
	for _, change := range changes {
		r := change.ResourceChange
		if r == nil || (r.Replacement != types.ReplacementTrue && r.Replacement != types.ReplacementConditional) {
			continue
		}
		name, isCertain := sdk.ToString(r.LogicalResourceId), r.Replacement == types.ReplacementTrue
		if !template.KeepsItsName(name, old, next) {
			found = append(found, template.Replacement{Name: name, Type: sdk.ToString(r.ResourceType), IsCertain: isCertain})
		} else if isCertain {
			return nil, fmt.Errorf("the stack %s would have to replace %s to change its %s, which CloudFormation cannot do; %s", s.name, name, causesOf(r),
				createAnew)
		}
	}
	return found, err
}

func causesOf(change *types.ResourceChange) string {
	properties := map[string]bool{}
	for _, detail := range change.Details {
		if detail.Target != nil && detail.Target.RequiresRecreation == types.RequiresRecreationAlways {
			properties[sdk.ToString(detail.Target.Name)] = true
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(properties)), " and ")
}

// preview makes a change set, reads it and deletes it.
func (p *Provider) preview(ctx context.Context, s *stack, next *template.Template) (changes []types.Change, err error) {
	request, err := p.requestFor(ctx, s.name, next)
	if err != nil {
		return nil, err
	}
	name := new("slipway-" + rand.Text())
	if _, err := p.api.createChangeSet(ctx, &cfn.CreateChangeSetInput{StackName: &s.id, ChangeSetName: name, ClientToken: name,
		TemplateBody: request.body, TemplateURL: request.url, Tags: request.tags, Capabilities: capabilities}); err != nil {
		return nil, err
	}
	defer func() {
		// One that stays costs nothing, and the next update removes it.
		_, _ = p.api.deleteChangeSet(context.WithoutCancel(ctx), &cfn.DeleteChangeSetInput{StackName: &s.id, ChangeSetName: name})
	}()
	var last *cfn.DescribeChangeSetOutput
	err = poll(ctx, 10*time.Minute, "the change set of "+s.name, func() (_ bool, err error) {
		input := &cfn.DescribeChangeSetInput{StackName: &s.id, ChangeSetName: name}
		changes, err = all(ctx, p.api.changeSet, input, &input.NextToken, func(page *cfn.DescribeChangeSetOutput) ([]types.Change, *string) {
			last = page
			return page.Changes, page.NextToken
		})
		return err == nil && (last.Status == types.ChangeSetStatusCreateComplete || last.Status == types.ChangeSetStatusFailed), err
	})
	if err != nil || last.Status != types.ChangeSetStatusFailed {
		return changes, err
	}
	if reason := sdk.ToString(last.StatusReason); !strings.Contains(reason, "didn't contain changes") &&
		!strings.Contains(reason, "No updates are to be performed") {
		return nil, fmt.Errorf("CloudFormation refuses the new template of %s: %s", s.name, reason)
	}
	return nil, nil
}
