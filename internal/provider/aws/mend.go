package aws

import (
	"context"
	"fmt"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// settle waits for whatever is being done to a stack. It returns nil if there is none.
func (p *Provider) settle(ctx context.Context, part string) (*stack, error) {
	s, err := p.describe(ctx, p.stackName(part))
	switch {
	case err != nil || s == nil:
		return nil, err
	case !p.owns(s):
		return nil, p.notOurs(s)
	case !s.isBusy():
		return s, nil
	}
	p.about.Progress(fmt.Sprintf("waiting for %s, which is %s", s.name, s.status))
	w, err := p.watch(ctx, s)
	if err != nil {
		return nil, err
	}
	return w.wait(ctx)
}

// mend returns a stack that can be updated, or nil if one must be created.
func (p *Provider) mend(ctx context.Context, part string) (*stack, error) {
	s, err := p.settle(ctx, part)
	switch {
	case err != nil || s == nil:
		return nil, err
	case s.isUnusable():
		return nil, p.removeStack(ctx, part)
	case s.status == types.StackStatusUpdateFailed:
		return nil, fmt.Errorf("the stack %s was updated by hand without rollback, and failed; run aws cloudformation rollback-stack --stack-name %[1]s", s.name)
	case s.status != types.StackStatusUpdateRollbackFailed:
		return s, nil
	}
	p.about.Progress("rolling " + s.name + " back")
	w, err := p.watch(ctx, s)
	if err == nil {
		_, err = p.api.continueRollback(ctx, &cfn.ContinueUpdateRollbackInput{StackName: &s.id})
	}
	if err == nil {
		s, err = w.wait(ctx)
	}
	if err == nil && (s == nil || s.status != types.StackStatusUpdateRollbackComplete) {
		err = w.failed(s)
	}
	return s, err
}

// removeStack succeeds for one that is gone already.
func (p *Provider) removeStack(ctx context.Context, part string) error {
	s, err := p.settle(ctx, part)
	if err != nil || s == nil {
		return err
	}
	p.about.Progress("deleting " + s.name)
	w, err := p.watch(ctx, s)
	if err == nil {
		_, err = p.api.deleteStack(ctx, &cfn.DeleteStackInput{StackName: &s.id})
	}
	if err == nil {
		s, err = w.wait(ctx)
	}
	if err == nil && s != nil {
		err = w.failed(s)
	}
	return err
}
