package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"slipway/internal/agent/host"
	"slipway/internal/backup"
	"slipway/internal/kube"
	"slipway/internal/node/encryption"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/sys/atomicfile"
	"slipway/internal/sys/retry"
)

const apiAddress = "127.0.0.1:" + protocol.APIServerPort

// Verify starts a control plane from a snapshot, counts its objects, and reads every Secret through its API.
func Verify(ctx context.Context, r *revision.Revision, request protocol.Verification, snapshot io.Reader) (census protocol.Census, err error) {
	source, err := encryption.SourceOf(r)
	if err != nil {
		return census, err
	}
	err = with(ctx, r, func(ctx context.Context, s *sandbox) error {
		if err := unpack(ctx, r, snapshot, request.Size); err != nil {
			return err
		}
		store, err := s.startEtcd(ctx)
		if err != nil {
			return err
		}
		if census.Objects, err = store.Count(ctx, source.Prefix); err != nil {
			return err
		}
		stored, err := store.Count(ctx, source.Prefix+"secrets/")
		if err != nil {
			return err
		}
		api, err := s.startAPI(ctx, source, request.Encryption)
		if err != nil {
			return err
		}
		if census.Secrets, err = readSecrets(ctx, api); err == nil && census.Secrets != stored {
			err = fmt.Errorf("the API server shows %d of its %d Secrets", census.Secrets, stored)
		}
		return err
	})
	return census, err
}

func unpack(ctx context.Context, r *revision.Revision, snapshot io.Reader, size int64) error {
	// The node's own etcd may lie on this disk.
	if err := backup.NeedRoom(dir, 2*size); err != nil {
		return err
	}
	path := filepath.Join(dir, "snapshot.db")
	defer os.Remove(path)
	if err := atomicfile.Fill(path, 0o600, func(file *os.File) error {
		_, err := io.CopyN(file, snapshot, size)
		return err
	}); err != nil {
		return err
	}
	return host.UnpackSnapshot(ctx, r, path, dataDir)
}

func (s *sandbox) startAPI(ctx context.Context, source encryption.Source, config []byte) (*kube.Client, error) {
	token := rand.Text()
	tokens, err := write("tokens.csv", []byte(token+",slipway,slipway,system:masters\n"))
	if err != nil {
		return nil, err
	}
	flags := []string{"--etcd-servers=http://" + etcdAddress, "--etcd-prefix=" + source.Prefix, "--watch-cache=false", "--cert-dir=" + dir,
		"--bind-address=127.0.0.1", "--advertise-address=192.0.2.1", "--endpoint-reconciler-type=none", "--token-auth-file=" + tokens,
		"--service-cluster-ip-range=" + s.revision.Network.ServiceCIDR, "--service-account-issuer=https://sandbox.invalid",
		"--service-account-key-file=" + paths.PKIDir + "/sa.pub", "--service-account-signing-key-file=" + paths.PKIDir + "/sa.key"}
	if config == nil && source.Path != "" {
		if config, err = os.ReadFile(source.Path); err != nil {
			return nil, err
		}
	}
	if config != nil {
		path, err := write("encryption.yaml", config)
		if err != nil {
			return nil, err
		}
		flags = append(flags, "--"+encryption.Flag+"="+path)
	}
	// The socket of a KMS plug-in is among the volumes.
	settings, err := s.revision.Settings(versions.APIServer)
	if err != nil {
		return nil, err
	}
	mounts := host.Bind(paths.PKIDir, "ro")
	for _, volume := range settings.ExtraVolumes {
		mounts = append(mounts, host.BindAt(volume.HostPath, volume.MountPath, "ro")...)
	}
	s.start(ctx, versions.APIServer, mounts, flags...)
	if err := s.await(ctx, apiAddress); err != nil {
		return nil, err
	}
	// Nothing else is in its network, so its certificate need not be checked.
	return kube.New(&rest.Config{Host: "https://" + apiAddress, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{Insecure: true},
		Dial: func(ctx context.Context, _, address string) (net.Conn, error) { return s.dial(ctx, address) }})
}

func readSecrets(ctx context.Context, api *kube.Client) (count int64, err error) {
	err = retry.For(ctx, time.Minute, 500*time.Millisecond, func(ctx context.Context) error {
		count = 0
		for options := (meta.ListOptions{Limit: 20}); ; {
			page, err := api.Core.Secrets(meta.NamespaceAll).List(ctx, options)
			if err != nil {
				return fmt.Errorf("its Secrets cannot be read: %w", err)
			}
			count, options.Continue = count+int64(len(page.Items)), page.Continue
			if page.Continue == "" {
				return nil
			}
		}
	})
	return count, err
}
