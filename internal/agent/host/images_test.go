package host

import (
	"context"
	"errors"
	"strings"
	"testing"

	"google.golang.org/grpc"
	api "k8s.io/cri-api/pkg/apis/runtime/v1"

	"slipway/internal/agent/cri"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
)

// imageService has one image, and notes as whom it pulls any other.
type imageService struct {
	api.ImageServiceClient
	pulledAs []string
}

func (*imageService) ImageStatus(_ context.Context, in *api.ImageStatusRequest, _ ...grpc.CallOption) (*api.ImageStatusResponse, error) {
	if in.Image.Image == "own.test/present:1" {
		return &api.ImageStatusResponse{Image: &api.Image{}}, nil
	}
	return &api.ImageStatusResponse{}, nil
}

func (s *imageService) PullImage(_ context.Context, in *api.PullImageRequest, _ ...grpc.CallOption) (*api.PullImageResponse, error) {
	s.pulledAs = append(s.pulledAs, in.Auth.GetUsername()+":"+in.Auth.GetPassword())
	return &api.PullImageResponse{}, nil
}

type cloudRegistry struct{}

func (cloudRegistry) RegistryLogin(_ context.Context, image string) (*api.AuthConfig, error) {
	switch {
	case strings.HasPrefix(image, "cloud.test/"):
		return &api.AuthConfig{Username: "role", Password: "token"}, nil
	case strings.HasPrefix(image, "denied.test/"):
		return nil, errors.New("access denied")
	}
	return nil, nil
}

func TestAnImageIsPulledWithTheLoginOfItsOwnRegistry(t *testing.T) {
	r := &revision.Revision{Files: []revision.File{{Path: paths.RegistryLogin, Content: []byte(`{"auths": {
		"own.test": {"username": "ana", "password": "pw"},
		"cloud.test/team": {"username": "team", "password": "pw"},
		"https://index.docker.io/v1/": {"auth": "aHViOmE6Yg=="}}}`)}}}
	for image, want := range map[string]string{
		"own.test/present:1":          "",
		"own.test/pause:1":            "ana:pw",
		"own.test.other.test/pause:1": ":",
		"docker.io/library/busybox:1": "hub:a:b",
		"cloud.test/pause:1":          "role:token",
		"cloud.test/team/pause:1":     "team:pw",
		"denied.test/pause:1":         "cannot pull denied.test/pause:1: access denied",
	} {
		m, images := newMachine(t), &imageService{}
		m.Runtime, m.Cloud = &cri.Client{ImageServiceClient: images}, cloudRegistry{}
		err := m.ensureImage(t.Context(), r, image)
		got := strings.Join(images.pulledAs, " ")
		if err != nil {
			got += err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", image, got, want)
		}
	}
}
