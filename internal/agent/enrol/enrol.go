// Package enrol makes a machine a node of a cluster, and takes it out again.
package enrol

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"slipway/internal/agent/records"
	"slipway/internal/agent/store"
	"slipway/internal/migrate"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/atomicfile"
	"slipway/internal/sys/process"
)

// Enrol gives the machine its identity and starts the agent. It can be
// repeated, to replace a certificate that has run out.
func Enrol(ctx context.Context, root records.Root, enrolment protocol.Enrolment) error {
	known, found, err := root.Identity().Read()
	if err != nil {
		return err
	}
	if found && known.ClusterUID != enrolment.Identity.ClusterUID {
		return fmt.Errorf("this machine is node %s of another cluster, %s; delete it there first", known.Name, known.Cluster)
	} else if found {
		enrolment.Identity = known
	}
	if err := storeIdentity(root, enrolment); err != nil {
		return err
	}
	if err := installServices(root); err != nil {
		return err
	}
	units := []string{systemd.AgentUnit}
	if !enrolment.Identity.Hosted {
		units = []string{systemd.BalancerUnit, systemd.AgentUnit}
		if err := storeCredentials(root, enrolment); err != nil {
			return err
		}
		if err := writeNodeFiles(root, enrolment.Identity); err != nil {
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
	return root.MarkEnrolled()
}

func storeIdentity(root records.Root, enrolment protocol.Enrolment) error {
	dir := root.Path(paths.DataDir)
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return err
	}
	// This comes before the identity, or the node would pass for one that has yet to be migrated.
	if err := migrate.Node(string(root)); err != nil {
		return err
	}
	return errors.Join(root.OrderKey().Write(enrolment.OrderKey), root.Identity().Write(enrolment.Identity))
}

func storeCredentials(root records.Root, enrolment protocol.Enrolment) error {
	for name, data := range enrolment.PKI {
		if err := root.PKI().Write(name, data); err != nil {
			return err
		}
	}
	dir := root.KubeletPKI()
	key, err := os.ReadFile(dir.Path(newKeyFile))
	if err != nil {
		return err
	}
	// kubelet rotates this link, and refuses a plain file in its place.
	const first = "kubelet-client-first.pem"
	return errors.Join(
		dir.Write(first, slices.Concat(enrolment.Certificate, key)),
		atomicfile.Symlink(root.Path(paths.KubeletCredential), dir.Path(first)),
		atomicfile.Remove(dir.Path(newKeyFile)),
		root.SetControlPlane(enrolment.ControlPlane))
}

func writeNodeFiles(root records.Root, identity protocol.Identity) error {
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
	if !root.Has(resolvConf) {
		resolvConf = "/etc/resolv.conf"
	}
	return errors.Join(root.WriteFile(paths.KubeletNodeEnv, []byte("SLIPWAY_NODE_ARGS="+strings.Join(args, " ")+"\n"), 0o644),
		atomicfile.Symlink(root.Path(paths.ResolvConf), resolvConf))
}

func installServices(root records.Root) error {
	if err := (store.Store{Root: root}).InstallSelf(); err != nil {
		return err
	}
	_, err := WriteUnits(root)
	return errors.Join(err, os.MkdirAll(root.Path(paths.ManifestDir), 0o755))
}
