package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/plan"
	"slipway/internal/config/iam"
	"slipway/internal/config/spec"
	"slipway/internal/kube"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

const awsAuthName = "aws-auth"

// SignIn returns the IAM settings in force.
func (c *Cluster) SignIn() (*spec.AWSSignIn, error) {
	if signIn := c.applied.SignIn(c.Name()); signIn != nil {
		return signIn, nil
	}
	return nil, fmt.Errorf("the cluster %s has no IAM sign-in; add authentication.aws to its spec, and apply", c.Name())
}

// awsAuth reads the ConfigMap; an empty one that is not stored, if there is none.
func (c *Cluster) awsAuth(ctx context.Context) (*core.ConfigMap, error) {
	client, err := c.api(ctx)
	if err != nil {
		return nil, err
	}
	configMap, err := client.Core.ConfigMaps(meta.NamespaceSystem).Get(ctx, awsAuthName, meta.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &core.ConfigMap{ObjectMeta: meta.ObjectMeta{Name: awsAuthName}}, nil
	}
	return configMap, err
}

func awsAuthMappings(signIn *spec.AWSSignIn) (mappings []iam.Mapping, arns []string) {
	if signIn != nil {
		for _, backend := range signIn.Backends() {
			if backend.Name == iam.EKSConfigMap {
				mappings = backend.Mappings
			}
		}
	}
	for _, mapping := range mappings {
		arns = append(arns, mapping.ARN)
	}
	return mappings, arns
}

// planMappings keeps Slipway's entries in aws-auth, which it shares with others.
func (p planner) planMappings(ctx context.Context) error {
	signIn := p.target.Spec.Authentication.AWS
	if p.applied.Authentication.AWS.HasAdmin() && !signIn.HasAdmin() {
		fallback := "the certificate from slipway kubeconfig"
		if p.IsHosted() {
			fallback = "the identity that created the cluster"
		}
		p.warn("no IAM mapping gives system:masters after this change; %s still gets in", fallback)
	}
	wanted, arns := awsAuthMappings(signIn)
	if p.observed.apiDown != nil && !p.New && wanted != nil {
		p.warn("the API is down, so aws-auth is left for the next apply")
	}
	if (wanted == nil && p.record.AWSAuth == nil) || (p.observed.apiDown != nil && !p.New) {
		return nil
	}
	live := &core.ConfigMap{}
	if p.observed.apiDown == nil {
		var err error
		if live, err = p.awsAuth(ctx); err != nil {
			return err
		}
	}
	merged, err := iam.MergeAWSAuth(live.Data, p.record.AWSAuth, wanted)
	// A malformed ConfigMap holds up only a change that needs it written.
	before, _ := awsAuthMappings(p.applied.Authentication.AWS)
	isRead := signIn != nil && slices.Contains(signIn.BackendMode, iam.EKSConfigMap)
	if err != nil && (!isRead || fmt.Sprint(before) == fmt.Sprint(wanted)) {
		p.warn("%v", err)
		return nil
	} else if err != nil {
		return fmt.Errorf("%w; mend it with kubectl -n kube-system edit configmap aws-auth", err)
	}
	if maps.Equal(merged, live.Data) && slices.Equal(arns, p.record.AWSAuth) {
		return nil
	}
	line := diff.Line{Op: diff.Tilde, What: "ConfigMap kube-system/" + awsAuthName}
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		line.Diff = append(line.Diff, diff.Text([]byte(live.Data[key]), []byte(merged[key]))...)
	}
	p.add(plan.Step{Action: plan.Configure, Subject: "sign-in", Disruption: plan.Reload, Changes: []diff.Line{line}},
		func(r *run, ctx context.Context) error { return r.writeMappings(ctx, wanted, arns) })
	return nil
}

func (r *run) writeMappings(ctx context.Context, wanted []iam.Mapping, arns []string) error {
	if _, err := r.awaitAPI(ctx, 2*apiTimeout); err != nil {
		return err
	}
	// Both old and new count as Slipway's until the write is known to be done.
	owned := slices.Concat(r.record.AWSAuth, arns)
	if err := r.update(func(record *state.Record) { record.AWSAuth = owned }); err != nil {
		return err
	}
	if err := r.withAPI(ctx, func(ctx context.Context, client *kube.Client) error {
		live, err := r.awsAuth(ctx)
		if err != nil {
			return err
		}
		if live.Data, err = iam.MergeAWSAuth(live.Data, owned, wanted); err != nil {
			return err
		}
		if configMaps := client.Core.ConfigMaps(meta.NamespaceSystem); live.UID == "" {
			_, err = configMaps.Create(ctx, live, meta.CreateOptions{FieldManager: kube.FieldManager})
		} else {
			_, err = configMaps.Update(ctx, live, meta.UpdateOptions{FieldManager: kube.FieldManager})
		}
		return err
	}); err != nil {
		return err
	}
	return r.update(func(record *state.Record) { record.AWSAuth = arns })
}

func (c *Cluster) signInWarnings(ctx context.Context) []string {
	if signIn := c.applied.Authentication.AWS; signIn == nil || !slices.Contains(signIn.BackendMode, iam.EKSConfigMap) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	live, err := c.awsAuth(ctx)
	if err == nil {
		_, err = iam.ParseAWSAuth(live.Data)
	}
	if err != nil {
		return strings.Split(err.Error(), "\n")
	}
	return nil
}
