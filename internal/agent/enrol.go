package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"slipway/internal/agent/host"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/systemd"
	"slipway/internal/pki"
	"slipway/internal/sys/atomicfile"
	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

// newKeyFile holds the node's key until its certificate arrives.
const newKeyFile = "slipway-enrolment.key"

// Introduce makes the node's key, once the machine has finished booting.
func Introduce(ctx context.Context) (protocol.Introduction, error) {
	introduction := protocol.Introduction{Store: storeFiles()}
	if err := os.MkdirAll(string(host.KubeletPKI), 0o700); err != nil {
		return introduction, err
	}
	key, err := host.KubeletPKI.Key(newKeyFile)
	if err != nil {
		return introduction, err
	}
	if introduction.Warnings, err = awaitBoot(ctx); err != nil {
		return introduction, err
	}
	introduction.Warnings = append(introduction.Warnings, kernelWarnings(ctx)...)
	introduction.PublicKey, err = pki.PublicKeyPEM(key)
	return introduction, err
}

func awaitBoot(ctx context.Context) (warnings []string, err error) {
	var result struct{ V1 struct{ Errors []string } }
	err = retry.For(ctx, 15*time.Minute, 50*time.Millisecond, func(context.Context) error {
		if _, err := os.Stat("/run/systemd/private"); err != nil {
			return errors.New("systemd is not running")
		}
		if _, err := os.Stat("/run/cloud-init/enabled"); err != nil {
			return nil //nolint:nilerr // The machine has no cloud-init to wait for.
		}
		if found, _ := readJSON("/run/cloud-init/result.json", &result); !found {
			return errors.New("cloud-init has not finished; see /var/log/cloud-init-output.log on the node")
		}
		return nil
	})
	for _, message := range result.V1.Errors {
		warnings = append(warnings, "cloud-init: "+message)
	}
	return warnings, err
}

// Enrol gives the machine its identity and starts the agent. It can be
// repeated, to replace a certificate that has run out.
func Enrol(ctx context.Context, enrolment protocol.Enrolment) error {
	var known protocol.Identity
	if found, err := readJSON(paths.Identity, &known); err != nil {
		return err
	} else if found && known.ClusterUID != enrolment.Identity.ClusterUID {
		return fmt.Errorf("this machine is node %s of another cluster, %s; delete it there first", known.Name, known.Cluster)
	} else if found {
		enrolment.Identity = known
	}
	steps := []func(protocol.Enrolment) error{storeIdentity, func(protocol.Enrolment) error { return installServices() }}
	units := []string{systemd.AgentUnit}
	if !enrolment.Identity.Hosted {
		steps, units = append(steps, storeCredentials, writeNodeFiles), []string{systemd.BalancerUnit, systemd.AgentUnit}
	}
	for _, step := range steps {
		if err := step(enrolment); err != nil {
			return err
		}
	}
	enable := []string{"enable"}
	if known.Name == "" {
		enable = append(enable, "--no-reload") // systemd reads a unit that is new to it as it starts it.
	}
	for _, verb := range [][]string{enable, {"restart"}} {
		if _, err := process.Output(ctx, "systemctl", slices.Concat(verb, units)...); err != nil {
			return err
		}
	}
	if known.Name != "" {
		_, _ = process.Output(ctx, "systemctl", "try-restart", "--no-block", systemd.KubeletUnit) // It may not exist yet.
	}
	// Last, since this is how the CLI knows that the enrolment was finished.
	return writeJSON(enrolledPath, struct{}{})
}

const enrolledPath = paths.DataDir + "/enrolled"

func storeIdentity(enrolment protocol.Enrolment) error {
	if err := errors.Join(os.MkdirAll(paths.DataDir, 0o700), os.Chmod(paths.DataDir, 0o700)); err != nil {
		return err
	}
	return errors.Join(Trust(enrolment.OrderKey), writeJSON(paths.Identity, enrolment.Identity))
}

func storeCredentials(enrolment protocol.Enrolment) error {
	for name, data := range enrolment.PKI {
		if err := host.PKI.Write(name, data); err != nil {
			return err
		}
	}
	key, err := os.ReadFile(host.KubeletPKI.Path(newKeyFile))
	if err != nil {
		return err
	}
	// kubelet rotates this link, and refuses a plain file in its place.
	const first = "kubelet-client-first.pem"
	return errors.Join(host.KubeletPKI.Write(first, slices.Concat(enrolment.Certificate, key)),
		atomicfile.Symlink(paths.KubeletCredential, host.KubeletPKI.Path(first)), atomicfile.Remove(host.KubeletPKI.Path(newKeyFile)),
		host.SetControlPlane(enrolment.ControlPlane))
}

func writeNodeFiles(enrolment protocol.Enrolment) error {
	identity := enrolment.Identity
	args := []string{"--hostname-override=" + identity.Name, "--node-ip=" + identity.Address}
	args = append(args, kubeobj.Marks{Labels: identity.Labels}.KubeletFlags()...)
	if identity.ProviderID != "" {
		args = append(args, "--provider-id="+identity.ProviderID)
	}
	if len(identity.Taints) > 0 {
		args = append(args, "--register-with-taints="+strings.Join(identity.Taints, ","))
	}
	// Pods cannot reach systemd-resolved's stub on the node's loopback.
	resolvConf := "/run/systemd/resolve/resolv.conf"
	if _, err := os.Stat(resolvConf); err != nil {
		resolvConf = "/etc/resolv.conf"
	}
	return errors.Join(writeFile(paths.KubeletNodeEnv, []byte("SLIPWAY_NODE_ARGS="+strings.Join(args, " ")+"\n"), 0o644),
		atomicfile.Symlink(paths.ResolvConf, resolvConf))
}

func installServices() error {
	if _, err := os.Stat(paths.AgentPath); err != nil || installedAgent() == "." {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		if err := errors.Join(atomicfile.Symlink(rescuePath, self), linkAgent(filepath.Base(filepath.Dir(self)))); err != nil {
			return err
		}
	}
	_, err := writeOwnUnits()
	return errors.Join(err, os.MkdirAll(paths.ManifestDir, 0o755))
}

// Relink installs this program on a node that has lost its agent. It touches nothing else.
func Relink(ctx context.Context) error {
	if err := installServices(); err != nil {
		return err
	}
	if _, err := process.Output(ctx, "systemctl", "daemon-reload"); err != nil {
		return err
	}
	// If the balancer has stopped, systemd is trying to start it all the time.
	_, err := process.Output(ctx, "systemctl", "restart", systemd.AgentUnit)
	return err
}
