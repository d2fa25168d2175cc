package smoke

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/retry"
)

// Deployment checks that, in a new namespace, a Deployment becomes a scheduled,
// running pod behind a Service that answers.
type Deployment struct {
	Client *kube.Client
	// Owner marks the namespace, so that the owner's next check removes one that was left.
	Owner string
	// Node gets the pod, and has the pause image Image.
	Node, Image string
	// Answer has the node listen in the pod, whose image serves nothing, and call the Service.
	Answer func(context.Context, protocol.Backend) error

	namespace, service string
	created, passed    bool
	// refusedSince is when the API began to refuse what the check asks of it.
	refusedSince time.Time
}

const (
	objectName = "check"
	// refusalGrace outlasts the refusals of an API server whose caches are not full yet.
	refusalGrace = 5 * time.Second
)

var podLabels = map[string]string{Label: "deployment"}

// Try takes the check as far as it goes now, and says where it stands. It is
// to be called until it returns nil, an Untried or a final error.
func (d *Deployment) Try(ctx context.Context) error {
	if d.passed {
		return nil
	}
	err := d.create(ctx)
	if err == nil {
		err = d.call(ctx)
	}
	d.passed = err == nil
	return d.judgeRefusal(ctx, err)
}

// TryWriting is the check's first step as a dry run. An API server that refuses every
// write breaks all else too, so this is worth asking first. Policies are left to Try.
func (d *Deployment) TryWriting(ctx context.Context) error {
	namespace := &core.Namespace{ObjectMeta: meta.ObjectMeta{Name: NewName()}}
	_, err := d.Client.Core.Namespaces().Create(ctx, namespace, meta.CreateOptions{DryRun: []string{meta.DryRunAll}})
	if err != nil && isPolicyDenial(err.Error()) {
		err = nil
	}
	return d.judgeRefusal(ctx, refused("namespace", err))
}

// refusal is an answer of the API that waiting is unlikely to change.
type refusal struct{ error }

func (d *Deployment) judgeRefusal(ctx context.Context, err error) error {
	_, isRefusal := errors.AsType[refusal](err)
	switch {
	case !isRefusal:
		d.refusedSince = time.Time{}
	case isPolicyDenial(err.Error()) && !refusesWorkloads(ctx, d.Client):
		return Untried{"an admission policy refuses the check, though not the pods that run: " + err.Error()}
	case d.refusedSince.IsZero():
		d.refusedSince = time.Now()
	case time.Since(d.refusedSince) > refusalGrace:
		return retry.Final(err)
	}
	return err
}

func refused(kind string, err error) error {
	if err == nil || apierrors.IsAlreadyExists(err) {
		return nil
	}
	wrapped := fmt.Errorf("cannot create a %s: %w", kind, err)
	if kube.IsPassing(err) {
		return wrapped
	}
	return refusal{wrapped}
}

func (d *Deployment) create(ctx context.Context) error {
	if d.created {
		return nil
	}
	if d.namespace == "" {
		// The node's own check may be about to start a pod too.
		if err := NeedRoom(ctx, d.Client, d.Node, 2); err != nil {
			return err
		}
		d.namespace = NewName()
	}
	_, err := d.Client.Core.Namespaces().Create(ctx, d.namespaceObject(), meta.CreateOptions{})
	if err := refused("namespace", err); err != nil {
		return err
	}
	// Until the controller has made the account, the ReplicaSet would fail and back off.
	if _, err := d.Client.Core.ServiceAccounts(d.namespace).Get(ctx, "default", meta.GetOptions{}); err != nil {
		return fmt.Errorf("a new namespace gets no service account from kube-controller-manager: %w", err)
	}
	_, err = d.Client.Core.Services(d.namespace).Create(ctx, serviceObject(), meta.CreateOptions{})
	if err := refused("Service", err); err != nil {
		return err
	}
	deployments := d.Client.Dynamic.Resource(apps.SchemeGroupVersion.WithResource("deployments")).Namespace(d.namespace)
	_, err = deployments.Create(ctx, kubeobj.Unstructured(d.deploymentObject()), meta.CreateOptions{})
	err = refused("Deployment in apps/v1", err)
	d.created = err == nil
	return err
}

func (d *Deployment) namespaceObject() *core.Namespace {
	return &core.Namespace{ObjectMeta: meta.ObjectMeta{Name: d.namespace,
		Labels: map[string]string{Label: revision.Hash(d.Owner), "pod-security.kubernetes.io/enforce": "restricted"},
		// The defaults of two admission plugins would keep the pod off its node.
		Annotations: map[string]string{"scheduler.alpha.kubernetes.io/node-selector": "", "scheduler.alpha.kubernetes.io/tolerationsWhitelist": "[]"}}}
}

func serviceObject() *core.Service {
	return &core.Service{ObjectMeta: meta.ObjectMeta{Name: objectName, Labels: podLabels},
		Spec: core.ServiceSpec{Selector: podLabels, Ports: []core.ServicePort{{Port: Port, TargetPort: intstr.FromInt32(Port)}}}}
}

func (d *Deployment) deploymentObject() *apps.Deployment {
	pod := PodSpec(d.Image)
	// An affinity, unlike nodeName, leaves the binding to the scheduler.
	pod.Affinity = &core.Affinity{NodeAffinity: &core.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &core.NodeSelector{
		NodeSelectorTerms: []core.NodeSelectorTerm{{MatchFields: []core.NodeSelectorRequirement{
			{Key: meta.ObjectNameField, Operator: core.NodeSelectorOpIn, Values: []string{d.Node}}}}}}}}
	return &apps.Deployment{TypeMeta: meta.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: meta.ObjectMeta{Name: objectName, Labels: podLabels},
		Spec: apps.DeploymentSpec{Selector: &meta.LabelSelector{MatchLabels: podLabels},
			Template: core.PodTemplateSpec{ObjectMeta: meta.ObjectMeta{Labels: podLabels}, Spec: pod}}}
}

func (d *Deployment) call(ctx context.Context) error {
	pod, err := d.runningPod(ctx)
	if err != nil {
		return err
	}
	if d.service == "" {
		service, err := d.Client.Core.Services(d.namespace).Get(ctx, objectName, meta.GetOptions{})
		if err != nil {
			return err
		}
		d.service = net.JoinHostPort(service.Spec.ClusterIP, strconv.Itoa(Port))
	}
	if err := d.hasEndpoint(ctx); err != nil {
		return err
	}
	if err := d.Answer(ctx, protocol.Backend{PodUID: string(pod.UID), Service: d.service}); err != nil {
		return fmt.Errorf("a new Service has a ready pod, but does not answer on %s: %w", d.Node, err)
	}
	return nil
}

// Close starts the removal of this check's namespace, and of any that the owner left earlier.
func (d *Deployment) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	// Best effort: if the API refuses now, the owner's next check does it.
	for _, namespace := range d.leftovers(ctx) {
		if namespace.DeletionTimestamp != nil {
			continue
		}
		// The namespace's controller waits five seconds, and the pod should not hold its place for so long.
		_ = d.Client.Core.Namespaces().Delete(ctx, namespace.Name, meta.DeleteOptions{})
		_ = d.Client.Core.Pods(namespace.Name).DeleteCollection(ctx, meta.DeleteOptions{}, meta.ListOptions{})
	}
}

func (d *Deployment) leftovers(ctx context.Context) []core.Namespace {
	list, _ := d.Client.Core.Namespaces().List(ctx, meta.ListOptions{LabelSelector: Label + "=" + revision.Hash(d.Owner)})
	return list.Items
}

// Gone returns nil once no check has a pod in a namespace that is being removed. The namespace itself
// takes five seconds more, so only one that is still there after a minute counts.
func Gone(ctx context.Context, client *kube.Client) error {
	list, err := client.Core.Namespaces().List(ctx, meta.ListOptions{LabelSelector: Label, FieldSelector: "status.phase=Terminating"})
	if err != nil {
		return err
	}
	for _, namespace := range list.Items {
		if deleted := namespace.DeletionTimestamp; deleted != nil && time.Since(deleted.Time) > time.Minute {
			return retry.Final(fmt.Errorf("the check's namespace %s is still being removed", namespace.Name))
		}
		pods, err := client.Core.Pods(namespace.Name).List(ctx, meta.ListOptions{})
		if err != nil {
			return err
		}
		if len(pods.Items) > 0 {
			return fmt.Errorf("the check's pod in the namespace %s is still being removed", namespace.Name)
		}
	}
	return nil
}
