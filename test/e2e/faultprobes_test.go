//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// probe judges the cluster without Slipway's help.
func (b *faultBed) probe() error {
	return together(
		func() error {
			// The old pods come first: a new pod turns forwarding on, which would hide that they were cut off.
			if err := poll(b.patience, b.oldPodsReachOtherNodes); err != nil {
				return err
			}
			return b.newDeploymentServes()
		},
		func() error { return poll(b.patience, b.secretReadsBack) },
		func() error { return poll(b.patience, b.nodesTakePods) },
		func() error { return poll(b.patience, b.checksLeftNothing) },
	)
}

func (b *faultBed) nothingToDo() error {
	return b.try(slipwayBin, "plan", "--detailed-exitcode").err("the plan is not empty")
}

// oldPodsReachOtherNodes also tries exec on every node.
func (b *faultBed) oldPodsReachOtherNodes() error {
	pods, err := b.runningPods("default", "app=web")
	if err != nil {
		return err
	}
	if len(pods) != len(b.allNodes()) {
		return fmt.Errorf("%d web servers run, not one on each of %d nodes", len(pods), len(b.allNodes()))
	}
	var calls []func() error
	for i, pod := range pods {
		peer := pods[(i+1)%len(pods)]
		script := fmt.Sprintf("%s | grep %s; %s", fetch(peer.Status.PodIP+":8080"), peer.Name, fetch("web"))
		calls = append(calls, func() error { return b.execIn(pod, script) })
	}
	return together(calls...)
}

// newDeploymentServes starts a pod on each worker, in a new namespace. Each calls a new Service by name, and says so in its log.
func (b *faultBed) newDeploymentServes() (err error) {
	ctx := context.Background()
	wanted := &core.Namespace{ObjectMeta: meta.ObjectMeta{GenerateName: "probe-"}}
	var namespace *core.Namespace
	if err := poll(b.patience, func() (err error) {
		namespace, err = b.api.Namespaces().Create(ctx, wanted, meta.CreateOptions{})
		return err
	}); err != nil {
		return err
	}
	defer func() {
		// The namespace takes seconds to go, and its pods should not be there for the next change.
		err = errors.Join(err, b.api.Namespaces().Delete(ctx, namespace.Name, meta.DeleteOptions{}),
			b.api.Pods(namespace.Name).DeleteCollection(ctx, meta.DeleteOptions{}, meta.ListOptions{}))
	}()
	script := "httpd -p 8080 -h /etc; until " + fetch("fresh") + "; do sleep 0.2; done; echo reached; exec sleep 3600"
	fresh := deployment{name: "fresh", app: "fresh", script: script, replicas: len(b.workers), apart: true}
	if err := b.create(namespace.Name, serviceFor("fresh", "fresh")+fresh.String()); err != nil {
		return err
	}
	pods, err := b.awaitPods(namespace.Name, "fresh", len(b.workers))
	if err != nil {
		return fmt.Errorf("%w\n%s", err, b.try(kubectlBin, "get", "events", "--namespace", namespace.Name).all())
	}
	for _, pod := range pods {
		if err := poll(b.patience, func() error {
			logs, err := b.logsOf(pod)
			if err == nil && !strings.Contains(logs, "reached\n") {
				err = fmt.Errorf("it does not reach a new Service: %s", logs[max(0, len(logs)-200):])
			}
			return err
		}); err != nil {
			return fmt.Errorf("a new pod on %s: %w", pod.Spec.NodeName, err)
		}
	}
	return nil
}

func (b *faultBed) secretReadsBack() error {
	secret, err := b.api.Secrets("default").Get(context.Background(), "stored", meta.GetOptions{})
	if err == nil && string(secret.Data["value"]) != storedValue {
		err = errors.New("the stored Secret has another value")
	}
	return err
}

func (b *faultBed) nodesTakePods() error {
	nodes, err := b.api.Nodes().List(context.Background(), meta.ListOptions{})
	if err != nil {
		return err
	}
	ready := 0
	for _, node := range nodes.Items {
		if node.Spec.Unschedulable {
			return fmt.Errorf("%s is cordoned", node.Name)
		}
		for _, condition := range node.Status.Conditions {
			if condition.Status != core.ConditionTrue || strings.HasPrefix(string(condition.Type), "Slipway") { // Those are its own word, which the probes do not take.
				continue
			}
			if condition.Type != core.NodeReady {
				return fmt.Errorf("%s has %s", node.Name, condition.Type)
			}
			ready++
		}
	}
	if ready != len(b.allNodes()) {
		return fmt.Errorf("%d of %d nodes are Ready", ready, len(b.allNodes()))
	}
	return nil
}

func (b *faultBed) checksLeftNothing() error {
	ctx, all := context.Background(), meta.ListOptions{}
	pods, podsErr := b.api.Pods("").List(ctx, all)
	services, servicesErr := b.api.Services("").List(ctx, all)
	namespaces, namespacesErr := b.api.Namespaces().List(ctx, all)
	if err := errors.Join(podsErr, servicesErr, namespacesErr); err != nil {
		return err
	}
	var left []error
	look := func(kind string, object meta.ObjectMeta) {
		if strings.HasPrefix(object.Name, "slipway-check") {
			left = append(left, fmt.Errorf("the checks left the %s %s", kind, object.Name))
		}
	}
	for _, pod := range pods.Items {
		look("pod", pod.ObjectMeta)
	}
	for _, service := range services.Items {
		look("Service", service.ObjectMeta)
	}
	for _, namespace := range namespaces.Items {
		look("namespace", namespace.ObjectMeta)
	}
	return errors.Join(left...)
}

// poll is eventually for a goroutine other than the test's.
func poll(limit time.Duration, condition func() error) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(250 * time.Millisecond) {
		err := condition()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %s: %w", limit, err)
		}
	}
}

func together(jobs ...func() error) error {
	errs := make([]error, len(jobs))
	var group sync.WaitGroup
	for i, job := range jobs {
		group.Go(func() { errs[i] = job() })
	}
	group.Wait()
	return errors.Join(errs...)
}
