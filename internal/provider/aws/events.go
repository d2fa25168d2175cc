package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// watcher follows one operation on a stack.
type watcher struct {
	*Provider
	id, name string
	// seen is the id of the newest event that was read.
	seen string
	// failure is the first failing resource, with its reason.
	failure string
}

// watch starts after the events that a stack has now.
func (p *Provider) watch(ctx context.Context, s *stack) (*watcher, error) {
	w := &watcher{Provider: p, id: s.id, name: s.name}
	page, err := p.api.stackEvents(ctx, &cfn.DescribeStackEventsInput{StackName: &s.id})
	if err == nil && len(page.StackEvents) > 0 {
		w.seen = sdk.ToString(page.StackEvents[0].EventId)
	}
	return w, err
}

// wait returns the stack once it is at rest; nil if it is gone.
func (w *watcher) wait(ctx context.Context) (s *stack, err error) {
	err = poll(ctx, 2*time.Hour, "the stack "+w.name, func() (bool, error) {
		if s, err = w.describe(ctx, w.id); err != nil || s == nil {
			return true, err
		}
		return !s.isBusy(), w.read(ctx)
	})
	return s, err
}

func (w *watcher) read(ctx context.Context) error {
	input := &cfn.DescribeStackEventsInput{StackName: &w.id}
	events, err := all(ctx, w.api.stackEvents, input, &input.NextToken, func(page *cfn.DescribeStackEventsOutput) ([]types.StackEvent, *string) {
		if i := slices.IndexFunc(page.StackEvents, func(e types.StackEvent) bool { return sdk.ToString(e.EventId) == w.seen }); i >= 0 {
			return page.StackEvents[:i], nil
		}
		return page.StackEvents, page.NextToken
	})
	for _, event := range slices.Backward(events) {
		w.seen = sdk.ToString(event.EventId)
		resource, status := sdk.ToString(event.LogicalResourceId), string(event.ResourceStatus)
		if resource == w.name {
			continue
		}
		w.about.Progress(fmt.Sprintf("%s: %s %s", w.name, resource, strings.ToLower(strings.ReplaceAll(status, "_", " "))))
		// One failure cancels the other resources, whose events may come first.
		if reason := sdk.ToString(event.ResourceStatusReason); strings.HasSuffix(status, "_FAILED") && !strings.HasSuffix(reason, " cancelled") {
			w.failure = cmp.Or(w.failure, fmt.Sprintf("%s (%s): %s", resource, sdk.ToString(event.ResourceType), reason))
		}
	}
	return err
}

// failed words an operation that ended in the wrong state.
func (w *watcher) failed(s *stack) error {
	if s == nil {
		return fmt.Errorf("the stack %s was deleted meanwhile; run the command again", w.name)
	}
	advice := "mend that, and run the command again"
	switch s.status {
	case types.StackStatusUpdateRollbackFailed:
		advice += ", or skip the resource with aws cloudformation continue-update-rollback --stack-name " + s.name + " --resources-to-skip"
	case types.StackStatusDeleteFailed:
		advice = "remove what still uses it, and run the command again"
	}
	return fmt.Errorf("the stack %s is %s: %s; %s", s.name, s.status,
		strings.TrimRight(cmp.Or(w.failure, s.reason, "CloudFormation gives no reason"), ". "), advice)
}
