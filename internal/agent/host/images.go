package host

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/status"
	api "k8s.io/cri-api/pkg/apis/runtime/v1"

	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

const parallelImages = 4

func ctr(ctx context.Context, args ...string) ([]byte, error) {
	return process.Output(ctx, "ctr", append([]string{"--namespace", "k8s.io"}, args...)...)
}

// Prepare implements engine.Host.
func (m *Machine) Prepare(ctx context.Context, r *revision.Revision) error {
	patience := 20 * time.Second
	if r.Hosted {
		patience = 5 * time.Minute // nodeadm starts containerd only after cloud-init.
	}
	if err := retry.For(ctx, patience, 50*time.Millisecond, m.Runtime.Ready); err != nil {
		return fmt.Errorf("containerd does not serve CRI: %w", err)
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelImages)
	for _, image := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Images, m.extraImages())))) {
		group.Go(func() error { return m.ensureImage(groupCtx, r, image) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if m.Cloud != nil {
		if err := m.ensureLogins(r); err != nil {
			return err
		}
	}
	if err := m.followCA(ctx, r); err != nil || !r.IsControlPlane() {
		return err
	}
	if err := m.EnsureCertificates(r); err != nil {
		return err
	}
	return m.prepareEtcd(ctx, r)
}

func (m *Machine) extraImages() []string {
	archives, _ := filepath.Glob(m.Root.Path(paths.ExtraImageDir) + "/*.tar")
	var images []string
	for _, archive := range archives {
		if image, err := url.QueryUnescape(strings.TrimSuffix(filepath.Base(archive), ".tar")); err == nil {
			images = append(images, image)
		}
	}
	return images
}

func (m *Machine) ensureImage(ctx context.Context, r *revision.Revision, image string) error {
	name := &api.ImageSpec{Image: image}
	if found, err := m.Runtime.ImageStatus(ctx, &api.ImageStatusRequest{Image: name}); err != nil || found.GetImage() != nil {
		return err
	}
	for _, archive := range []string{paths.ImagePath(image), paths.ExtraImagePath(image)} {
		if m.Root.Has(archive) {
			return ImportImages(ctx, m.Root.Path(archive))
		}
	}
	// kubelet's login never reaches the pause image, so that too is pulled here.
	request := &api.PullImageRequest{Image: name, Auth: loginFor(r, image)}
	var err error
	if m.Cloud != nil && request.Auth == nil {
		if request.Auth, err = m.Cloud.RegistryLogin(ctx, image); err != nil {
			return fmt.Errorf("cannot pull %s: %w", image, err)
		}
	}
	for attempt := range time.Duration(3) {
		retry.Sleep(ctx, attempt*time.Second)
		if _, err = m.Runtime.PullImage(ctx, request); err == nil {
			return nil
		}
	}
	return fmt.Errorf("cannot pull %s: %s", image, status.Convert(err).Message())
}

// ImportImages loads an archive. Its images are pinned, since kubelet could
// not pull them again after clearing them away.
func ImportImages(ctx context.Context, archive string) error {
	_, err := ctr(ctx, "images", "import", "--local", "--label", pinLabel+"=pinned", archive)
	return err
}

const pinLabel = "io.cri-containerd.pinned"

// Unpin lets kubelet clear an image away, when no pod uses it and the disk fills.
func Unpin(ctx context.Context, image string) error {
	_, err := ctr(ctx, "images", "label", image, pinLabel+"=")
	return err
}

func loginFor(r *revision.Revision, image string) *api.AuthConfig {
	file, _ := r.File(paths.RegistryLogin)
	var config struct {
		Auths map[string]struct{ Username, Password, Auth string }
	}
	_ = json.Unmarshal(file.Content, &config) // With no file there is no login.
	for address, login := range config.Auths {
		prefix := strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://")
		prefix = strings.TrimSuffix(strings.TrimSuffix(prefix, "/"), "/v1")
		if !strings.HasPrefix(image, strings.TrimPrefix(prefix, "index.")+"/") {
			continue
		}
		if pair, err := base64.StdEncoding.DecodeString(login.Auth); err == nil && login.Username == "" {
			login.Username, login.Password, _ = strings.Cut(string(pair), ":")
		}
		return &api.AuthConfig{Username: login.Username, Password: login.Password}
	}
	return nil
}
