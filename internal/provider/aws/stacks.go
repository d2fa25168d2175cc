package aws

import (
	"context"
	"fmt"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
	"slipway/internal/provider"
	"slipway/internal/provider/aws/template"
)

// stack is CloudFormation's description of one stack.
type stack struct {
	id, name, reason string
	status           types.StackStatus
	tags, outputs    map[string]string
	created          time.Time
}

func stackOf(s types.Stack) *stack {
	found := &stack{id: sdk.ToString(s.StackId), name: sdk.ToString(s.StackName), reason: sdk.ToString(s.StackStatusReason),
		status: s.StackStatus, created: sdk.ToTime(s.CreationTime), tags: map[string]string{}, outputs: map[string]string{}}
	for _, tag := range s.Tags {
		found.tags[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
	}
	for _, output := range s.Outputs {
		found.outputs[sdk.ToString(output.OutputKey)] = sdk.ToString(output.OutputValue)
	}
	return found
}

func (s *stack) isBusy() bool {
	return strings.HasSuffix(string(s.status), "_IN_PROGRESS") && s.status != types.StackStatusReviewInProgress
}

// isUnusable reports whether a stack can only be deleted.
func (s *stack) isUnusable() bool {
	status := string(s.status)
	return strings.HasPrefix(status, "ROLLBACK_") || strings.HasPrefix(status, "DELETE_") ||
		s.status == types.StackStatusCreateFailed || s.status == types.StackStatusReviewInProgress
}

// stands reports whether a stack, which may be nil, holds its resources or is making them.
func (s *stack) stands() bool { return s != nil && !s.isUnusable() }

// trouble says what a deployment must see to first, if anything.
func (s *stack) trouble() string {
	switch {
	case s.isUnusable():
		return "is " + string(s.status) + ", and is made anew"
	case s.isBusy():
		return "is " + string(s.status) + ", and is waited for"
	case strings.HasSuffix(string(s.status), "_FAILED"):
		return "is " + string(s.status) + ", and is rolled back first"
	default:
		return ""
	}
}

func (p *Provider) owns(s *stack) bool { return s.tags[awsname.UIDTag] == p.about.UID }

func (p *Provider) notOurs(s *stack) error {
	return fmt.Errorf("the stack %s in %s was made with another state; %s", s.name, p.cloud().Region, provider.StateIsMissing)
}

// allStacks returns, by part, the stacks that are named as this cluster's would be.
func (p *Provider) allStacks(ctx context.Context) (own, foreign map[string]*stack, err error) {
	input := &cfn.DescribeStacksInput{}
	found, err := all(ctx, p.api.stacks, input, &input.NextToken, func(page *cfn.DescribeStacksOutput) ([]types.Stack, *string) { return page.Stacks, page.NextToken })
	own, foreign = map[string]*stack{}, map[string]*stack{}
	for _, described := range found {
		s := stackOf(described)
		switch part, matches := strings.CutPrefix(s.name, p.stackName("")); {
		case !matches || s.status == types.StackStatusDeleteComplete:
		case p.owns(s):
			own[part] = s
		default:
			foreign[part] = s
		}
	}
	return own, foreign, err
}

// describe takes a name or an id, and returns nil for a stack that does not exist.
func (p *Provider) describe(ctx context.Context, name string) (*stack, error) {
	out, err := p.api.stacks(ctx, &cfn.DescribeStacksInput{StackName: &name})
	switch {
	case isRefusal(err, "does not exist"):
		return nil, nil
	case err != nil || len(out.Stacks) == 0 || out.Stacks[0].StackStatus == types.StackStatusDeleteComplete:
		return nil, err
	default:
		return stackOf(out.Stacks[0]), nil
	}
}

// isRefusal tells apart the errors for which CloudFormation has only one code.
func isRefusal(err error, words string) bool {
	return awsapi.HasCode(err, "ValidationError") && strings.Contains(err.Error(), words)
}

func (p *Provider) templateOf(ctx context.Context, s *stack) (*template.Template, error) {
	out, err := p.api.stackTemplate(ctx, &cfn.GetTemplateInput{StackName: &s.id})
	if err != nil {
		return nil, err
	}
	t, err := template.Parse(sdk.ToString(out.TemplateBody))
	if err != nil {
		return nil, fmt.Errorf("the template of %s cannot be read: %w", s.name, err)
	}
	return t, nil
}

func (p *Provider) stackTags() map[string]string {
	tags := (&template.Cluster{Cluster: p.cluster}).UserTags()
	tags[awsname.ClusterTag], tags[awsname.UIDTag] = p.about.Name, p.about.UID
	return tags
}
