package aws

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"slipway/internal/aws/awsname"
	"slipway/internal/effect"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/provider/aws/template"
	"slipway/internal/sys/diff"
	"slipway/internal/sys/retry"
)

// Deploy implements provider.Stacks.
func (p *Provider) Deploy(ctx context.Context, change provider.Stack) error {
	if _, err := p.survey(); err != nil {
		return err
	}
	// Zones and images are stored before anything is made from them.
	if err := p.remember(func(*memory) {}); err != nil {
		return err
	}
	part := strings.TrimPrefix(change.Name, p.stackName(""))
	switch member := memberOfPart(part); {
	case member > 0 && change.Op == diff.Minus:
		return p.destroyMember(ctx, member, false)
	case member > 0:
		return p.retag(ctx, part)
	case change.Op == diff.Minus:
		return p.removePart(ctx, part)
	default:
		return p.deployPart(ctx, part, change.Changes)
	}
}

// deployPart builds the template only now, when the outputs of earlier stacks are known.
func (p *Provider) deployPart(ctx context.Context, part string, planned []effect.Effect) error {
	s, err := p.survey()
	if err != nil {
		return err
	}
	t, err := s.Build(part)
	if err == nil && part == template.ControlPlanePart && !p.isEKS() {
		err = p.retarget(ctx, strings.Fields(s.Outputs[part][template.TargetGroupsOutput]))
	}
	if err != nil {
		return err
	}
	outputs, err := p.deploy(ctx, part, t, planned...)
	if err != nil {
		return err
	}
	if part == template.IssuerPart {
		return p.publishIssuer(ctx)
	}
	if name, balancer := p.cluster.Spec.ControlPlane.Endpoint.Name, outputs[template.BalancerOutput]; name != "" &&
		balancer != s.Outputs[part][template.BalancerOutput] {
		p.about.Warn(fmt.Sprintf("Slipway makes no DNS record; point %s at %s", name, balancer))
	}
	if pool, isPool := strings.CutPrefix(part, template.PoolPrefix); isPool {
		return p.tuneGroup(ctx, p.pool(pool))
	}
	if part != template.NetworkPart && part != template.ControlPlanePart {
		return nil
	}
	return p.remember(func(m *memory) {
		p.surveyed.Outputs = with(p.surveyed.Outputs, part, outputs)
		m.Outputs = with(m.Outputs, part, outputs)
	})
}

// retag gives a member's stack the spec's tags, and changes nothing else.
func (p *Provider) retag(ctx context.Context, part string) error {
	s, err := p.settle(ctx, part)
	if err != nil || !s.stands() {
		return err
	}
	t, err := p.templateOf(ctx, s)
	if err == nil {
		_, err = p.deploy(ctx, part, t)
	}
	return err
}

// iamDelays are how services say that they do not know a new role or profile yet.
var iamDelays = []string{"invalid iam instance profile", "iaminstanceprofile", "could not be assumed", "invalid principal"}

// iamPause is how long such a role is given before the next try.
var iamPause = 15 * time.Second

// deploy makes a stack hold a template, from whatever state it is in, and returns its outputs.
// It replaces only the resources of which the planned lines say so.
func (p *Provider) deploy(ctx context.Context, part string, t *template.Template, planned ...effect.Effect) (map[string]string, error) {
	if len(t.Parameters) > 0 {
		return nil, fmt.Errorf("the stack %s needs %s, which no earlier stack has made; run slipway apply", p.stackName(part),
			strings.Join(slices.Sorted(maps.Keys(t.Parameters)), ", "))
	}
	for try := 1; ; try++ {
		outputs, err := p.deployOnce(ctx, part, t, planned)
		if err == nil || try == 4 || !slices.ContainsFunc(iamDelays, func(words string) bool { return strings.Contains(strings.ToLower(err.Error()), words) }) {
			return outputs, err
		}
		p.about.Progress(p.stackName(part) + ": waiting for IAM")
		if !retry.Sleep(ctx, iamPause) {
			return nil, err
		}
	}
}

func (p *Provider) deployOnce(ctx context.Context, part string, t *template.Template, planned []effect.Effect) (map[string]string, error) {
	s, err := p.mend(ctx, part)
	if err != nil {
		return nil, err
	}
	if s != nil {
		old, err := p.templateOf(ctx, s)
		if err != nil || (maps.Equal(s.tags, p.stackTags()) && template.Compare(old, t) == nil) {
			return s.outputs, err
		}
		if err := p.checkReplacements(ctx, s, old, t, planned); err != nil {
			return nil, err
		}
		p.replaced.LoadOrStore(part, old)
	}
	w, err := p.submit(ctx, part, s, t)
	if s != nil && isRefusal(err, "No updates are to be performed") {
		return s.outputs, nil
	} else if err != nil {
		return nil, fmt.Errorf("the stack %s: %w", p.stackName(part), err)
	}
	switch s, err = w.wait(ctx); {
	case err != nil:
		return nil, err
	case s == nil || (s.status != types.StackStatusCreateComplete && s.status != types.StackStatusUpdateComplete):
		return nil, w.failed(s)
	case w.failure != "":
		p.about.Warn(fmt.Sprintf("the stack %s could not remove %s; delete it yourself", s.name, w.failure))
	}
	return s.outputs, nil
}

var capabilities = []types.Capability{types.CapabilityCapabilityNamedIam}

// request is a template and the stack's tags, as CloudFormation takes them.
type request struct {
	body, url *string
	tags      []types.Tag
}

func (p *Provider) requestFor(ctx context.Context, stack string, t *template.Template) (r request, err error) {
	const longestBody = 51200
	for _, key := range slices.Sorted(maps.Keys(p.stackTags())) {
		r.tags = append(r.tags, types.Tag{Key: &key, Value: new(p.stackTags()[key])})
	}
	text := t.Body()
	if len(text) <= longestBody {
		r.body = &text
		return r, nil
	}
	// A plan takes no lock, so its template must not take the place of an apply's.
	file := path.Join(awsname.TemplateDir, stack+"-"+revision.Hash(text)+".json")
	r.url = new(p.bootStore.URL(file))
	return r, p.bootStore.Write(ctx, file, []byte(text))
}

// submit starts to create a stack, or to update the one given.
func (p *Provider) submit(ctx context.Context, part string, s *stack, t *template.Template) (*watcher, error) {
	name := p.stackName(part)
	r, err := p.requestFor(ctx, name, t)
	if err != nil {
		return nil, err
	}
	// The token makes it safe for the SDK to repeat a call whose answer was lost.
	token := new("slipway-" + rand.Text())
	if s == nil {
		p.about.Progress("creating " + name)
		out, err := p.api.createStack(ctx, &cfn.CreateStackInput{StackName: &name, TemplateBody: r.body, TemplateURL: r.url, Tags: r.tags,
			Capabilities: capabilities, ClientRequestToken: token})
		if err != nil {
			return nil, err
		}
		return &watcher{Provider: p, id: *out.StackId, name: name}, nil
	}
	p.about.Progress("updating " + name)
	w, err := p.watch(ctx, s)
	if err == nil {
		_, err = p.api.updateStack(ctx, &cfn.UpdateStackInput{StackName: &name, TemplateBody: r.body, TemplateURL: r.url, Tags: r.tags,
			Capabilities: capabilities, ClientRequestToken: token})
	}
	return w, err
}
