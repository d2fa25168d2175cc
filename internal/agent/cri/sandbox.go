package cri

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/distribution/reference"
	api "k8s.io/cri-api/pkg/apis/runtime/v1"
)

const (
	podUIDLabel = "io.kubernetes.pod.uid"
	// PodNameLabel is on each sandbox and container that kubelet makes.
	PodNameLabel = "io.kubernetes.pod.name"
)

// ErrNoSandbox says that a pod does not run on this node.
var ErrNoSandbox = errors.New("the pod has no sandbox")

// Sandbox is the running shell of a pod.
type Sandbox struct {
	// PID is that of a process in the pod's network namespace.
	PID int
	// DNS lists the name servers that kubelet gave the pod.
	DNS []string
	// Containers counts those that run.
	Containers int
}

// SandboxByUID finds the sandbox of a pod of the API.
func (c *Client) SandboxByUID(ctx context.Context, uid string) (Sandbox, error) {
	return c.Sandbox(ctx, podUIDLabel, uid)
}

// Sandbox finds the ready sandbox that has a label.
func (c *Client) Sandbox(ctx context.Context, label, value string) (Sandbox, error) {
	pods, err := c.ListPodSandbox(ctx, &api.ListPodSandboxRequest{Filter: &api.PodSandboxFilter{
		LabelSelector: map[string]string{label: value}, State: &api.PodSandboxStateValue{State: api.PodSandboxState_SANDBOX_READY}}})
	if err != nil {
		return Sandbox{}, err
	}
	if len(pods.GetItems()) == 0 {
		return Sandbox{}, ErrNoSandbox
	}
	id := pods.GetItems()[0].GetId()
	status, err := c.PodSandboxStatus(ctx, &api.PodSandboxStatusRequest{PodSandboxId: id, Verbose: true})
	if err != nil {
		return Sandbox{}, err
	}
	var info struct {
		PID    int
		Config struct {
			DNS struct{ Servers []string } `json:"dns_config"`
		}
	}
	if err := json.Unmarshal([]byte(status.GetInfo()["info"]), &info); err != nil {
		return Sandbox{}, fmt.Errorf("containerd does not describe the pod's sandbox: %w", err)
	}
	running, err := c.ListContainers(ctx, &api.ListContainersRequest{Filter: &api.ContainerFilter{
		PodSandboxId: id, State: &api.ContainerStateValue{State: api.ContainerState_CONTAINER_RUNNING}}})
	return Sandbox{PID: info.PID, DNS: info.Config.DNS.Servers, Containers: len(running.GetContainers())}, err
}

// PauseImage returns the name of the node's pause image: the one among wanted, or
// on a node whose system brings its own, that one.
func (c *Client) PauseImage(ctx context.Context, wanted []string) (string, error) {
	if i := slices.IndexFunc(wanted, isPause); i >= 0 {
		return wanted[i], nil
	}
	images, err := c.ListImages(ctx, &api.ListImagesRequest{})
	if err != nil {
		return "", err
	}
	for _, image := range images.GetImages() {
		if i := slices.IndexFunc(image.GetRepoTags(), isPause); i >= 0 {
			return image.GetRepoTags()[i], nil
		}
	}
	return "", errors.New("the node has no pause image")
}

func isPause(image string) bool {
	named, err := reference.ParseNormalizedNamed(image)
	return err == nil && path.Base(named.Name()) == "pause"
}

// StopContainers ends the running containers of that name in kube-system. kubelet starts them again.
func (c *Client) StopContainers(ctx context.Context, name string) error {
	selector := map[string]string{"io.kubernetes.container.name": name, "io.kubernetes.pod.namespace": "kube-system"}
	found, err := c.ListContainers(ctx, &api.ListContainersRequest{Filter: &api.ContainerFilter{
		LabelSelector: selector, State: &api.ContainerStateValue{State: api.ContainerState_CONTAINER_RUNNING}}})
	for _, container := range found.GetContainers() {
		_, stopErr := c.StopContainer(ctx, &api.StopContainerRequest{ContainerId: container.GetId(), Timeout: 1})
		err = errors.Join(err, stopErr)
	}
	return err
}
