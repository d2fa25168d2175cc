// Package cri talks to the node's containerd as kubelet does.
package cri

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	api "k8s.io/cri-api/pkg/apis/runtime/v1"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
)

// DigestAnnotation on a static pod holds the digest of all that it reads.
const DigestAnnotation = "slipway/digest"

// Client is a connection to containerd, made at its first use.
type Client struct {
	api.RuntimeServiceClient
	api.ImageServiceClient
}

// New returns a client for the node's containerd.
func New() (*Client, error) {
	retry := backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.5, MaxDelay: time.Second}
	conn, err := grpc.NewClient("unix://"+paths.ContainerdSocket, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: 5 * time.Second}), grpc.WithIdleTimeout(time.Minute))
	return &Client{api.NewRuntimeServiceClient(conn), api.NewImageServiceClient(conn)}, err
}

// Ready says why containerd cannot serve kubelet.
func (c *Client) Ready(ctx context.Context) error {
	answer, err := c.Status(ctx, &api.StatusRequest{})
	if err != nil {
		return err
	}
	for _, condition := range answer.GetStatus().GetConditions() {
		if condition.GetType() == api.RuntimeReady && !condition.GetStatus() {
			return errors.New(condition.GetMessage())
		}
	}
	return nil
}

// Container is one run of a component.
type Container struct {
	PodUID          string
	ID, Digest      string
	Created         time.Time
	Running, Exited bool
}

// Component lists the containers of a static pod of Slipway's, the newest first.
func (c *Client) Component(ctx context.Context, name string) ([]Container, error) {
	selector := map[string]string{"io.kubernetes.container.name": name, "io.kubernetes.pod.namespace": "kube-system"}
	answer, err := c.ListContainers(ctx, &api.ListContainersRequest{Filter: &api.ContainerFilter{LabelSelector: selector}})
	if err != nil {
		return nil, err
	}
	var containers []Container
	for _, found := range answer.GetContainers() {
		pods, err := c.ListPodSandbox(ctx, &api.ListPodSandboxRequest{Filter: &api.PodSandboxFilter{Id: found.GetPodSandboxId()}})
		if err != nil {
			return nil, err
		}
		if len(pods.GetItems()) == 0 || pods.GetItems()[0].GetAnnotations()["kubernetes.io/config.source"] != "file" {
			continue
		}
		containers = append(containers, Container{
			PodUID: pods.GetItems()[0].GetMetadata().GetUid(),
			ID:     found.GetId(), Digest: pods.GetItems()[0].GetAnnotations()[DigestAnnotation], Created: time.Unix(0, found.GetCreatedAt()),
			Running: found.GetState() == api.ContainerState_CONTAINER_RUNNING, Exited: found.GetState() == api.ContainerState_CONTAINER_EXITED,
		})
	}
	slices.SortFunc(containers, func(a, b Container) int { return b.Created.Compare(a.Created) })
	return containers, nil
}

// LogTail returns the end of a container's log, and when it ended.
func (c *Client) LogTail(ctx context.Context, id string) (string, time.Time) {
	answer, err := c.ContainerStatus(ctx, &api.ContainerStatusRequest{ContainerId: id})
	if err != nil {
		return "", time.Time{}
	}
	status := answer.GetStatus()
	var lines []string
	for line := range strings.Lines(readEnd(status.GetLogPath())) {
		// Each line starts with a time, a stream and a flag.
		if parts := strings.SplitN(line, " ", 4); len(parts) == 4 {
			lines = append(lines, parts[3])
		}
	}
	return cmp.Or(strings.Join(lines, ""), status.GetMessage()), time.Unix(0, status.GetFinishedAt())
}

func readEnd(path string) string {
	const enough = 64 << 10
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-enough, io.SeekEnd) // A shorter file is read whole.
	data, _ := io.ReadAll(file)
	return string(data)
}

// TrySandbox starts and removes an empty pod. Running pods outlive containerd,
// so only a new one shows that its settings work.
func (c *Client) TrySandbox(ctx context.Context) error {
	config := &api.PodSandboxConfig{
		Metadata: &api.PodSandboxMetadata{Name: "probe", Namespace: protocol.Namespace, Uid: strings.ToLower(rand.Text())},
		Linux: &api.LinuxPodSandboxConfig{CgroupParent: "/system.slice",
			SecurityContext: &api.LinuxSandboxSecurityContext{NamespaceOptions: &api.NamespaceOption{Network: api.NamespaceMode_NODE}}},
	}
	answer, err := c.RunPodSandbox(ctx, &api.RunPodSandboxRequest{Config: config})
	if err == nil {
		_ = c.removePod(context.WithoutCancel(ctx), answer.GetPodSandboxId()) // kubelet clears away pods that it does not know.
	}
	return err
}

// RemovePods ends every pod of the node.
func (c *Client) RemovePods(ctx context.Context) error {
	pods, err := c.ListPodSandbox(ctx, &api.ListPodSandboxRequest{})
	for _, pod := range pods.GetItems() {
		err = errors.Join(err, c.removePod(ctx, pod.GetId()))
	}
	return err
}

func (c *Client) removePod(ctx context.Context, id string) error {
	if _, err := c.StopPodSandbox(ctx, &api.StopPodSandboxRequest{PodSandboxId: id}); err != nil {
		return err
	}
	_, err := c.RemovePodSandbox(ctx, &api.RemovePodSandboxRequest{PodSandboxId: id})
	return err
}
