package enrol

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"time"

	"slipway/internal/agent/records"
	"slipway/internal/agent/store"
	"slipway/internal/node/protocol"
	"slipway/internal/pki"
	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

// newKeyFile holds the node's key until its certificate arrives.
const newKeyFile = "slipway-enrolment.key"

// Introduce makes the node's key, once the machine has finished booting.
func Introduce(ctx context.Context, root records.Root) (protocol.Introduction, error) {
	introduction := protocol.Introduction{Store: store.Store{Root: root}.Files()}
	if err := os.MkdirAll(string(root.KubeletPKI()), 0o700); err != nil {
		return introduction, err
	}
	key, err := root.KubeletPKI().Key(newKeyFile)
	if err != nil {
		return introduction, err
	}
	if introduction.Warnings, err = AwaitBoot(ctx, root); err != nil {
		return introduction, err
	}
	introduction.Warnings = append(introduction.Warnings, kernelWarnings(ctx)...)
	introduction.PublicKey, err = pki.PublicKeyPEM(key)
	return introduction, err
}

type cloudInitResult struct{ V1 struct{ Errors []string } }

// AwaitBoot returns once systemd runs and cloud-init has ended. cloud-init's errors are the warnings.
func AwaitBoot(ctx context.Context, root records.Root) (warnings []string, err error) {
	err = retry.For(ctx, 15*time.Minute, 50*time.Millisecond, func(context.Context) error {
		if !root.Has("/run/systemd/private") {
			return errors.New("systemd is not running")
		}
		if !root.Has("/run/cloud-init/enabled") {
			return nil
		}
		result, found, _ := records.File[cloudInitResult](root.Path("/run/cloud-init/result.json")).Read()
		if !found {
			return errors.New("cloud-init has not finished; see /var/log/cloud-init-output.log on the node")
		}
		for _, message := range result.V1.Errors {
			warnings = append(warnings, "cloud-init: "+message)
		}
		return nil
	})
	return warnings, err
}

// kernelWarnings names what kube-proxy would miss in its default mode. Without nft, it cannot tell.
func kernelWarnings(ctx context.Context) []string {
	if _, err := exec.LookPath("nft"); err != nil {
		return nil
	}
	const rules = "add table ip slipway-probe; add chain ip slipway-probe pick; " +
		"add rule ip slipway-probe pick numgen random mod 2 vmap { 0 : accept, 1 : drop }"
	if _, err := process.Output(ctx, "nft", "--check", rules); err != nil {
		return []string{"its kernel lacks nftables' numgen, so Services work only with kubernetes.kubeProxy: {mode: iptables}"}
	}
	return nil
}
