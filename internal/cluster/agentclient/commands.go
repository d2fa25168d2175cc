package agentclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"slipway/internal/node/encryption"
	"slipway/internal/node/protocol"
	"slipway/internal/node/versions"
	"slipway/internal/pki"
)

// Introduce has the machine make its key, once it has booted.
func (a Agent) Introduce(ctx context.Context) (protocol.Introduction, error) {
	return ask[protocol.Introduction](ctx, a, nil, protocol.CommandIntroduce)
}

// Enrol gives the machine its identity.
func (a Agent) Enrol(ctx context.Context, enrolment protocol.Enrolment) error {
	return a.tell(ctx, enrolment, nil, protocol.CommandEnrol)
}

// TakeOver makes this agent the node's service, in place of one that is lost or speaks another protocol.
func (a Agent) TakeOver(ctx context.Context) error {
	return a.call(ctx, nil, nil, protocol.CommandTakeOver)
}

// Trust sets the key by which the node verifies orders.
func (a Agent) Trust(ctx context.Context, key protocol.PublicKey) error {
	return a.tell(ctx, key, nil, protocol.CommandTrust)
}

// Receive unpacks a tar into the node's store.
func (a Agent) Receive(ctx context.Context, archive io.Reader) error {
	return a.upload(ctx, archive, protocol.CommandReceive)
}

// Fetch has the node copy files from the boot store.
func (a Agent) Fetch(ctx context.Context, files []protocol.StoreFile) error {
	return a.tell(ctx, files, nil, protocol.CommandFetch)
}

// LoadImages imports the images of an archive.
func (a Agent) LoadImages(ctx context.Context, archive io.Reader) error {
	return a.upload(ctx, archive, protocol.CommandLoadImages)
}

// Observe asks how the node is.
func (a Agent) Observe(ctx context.Context) (protocol.Observation, error) {
	return ask[protocol.Observation](ctx, a, nil, protocol.CommandObserve)
}

// Submit hands an order over.
func (a Agent) Submit(ctx context.Context, delivery protocol.Delivery) error {
	return a.tell(ctx, delivery, nil, protocol.CommandSubmit)
}

// Follow tells each new report, until an order has its final one.
func (a Agent) Follow(ctx context.Context, sequence int64, tell func(protocol.Report)) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		writer.CloseWithError(a.call(ctx, nil, writer, protocol.CommandFollow, strconv.FormatInt(sequence, 10)))
	}()
	for reports := json.NewDecoder(reader); ; {
		var report protocol.Report
		if err := reports.Decode(&report); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		tell(report)
	}
}

// Reboot ends the boot of that id, and no later one. It may fail only because the reboot cut its answer off.
func (a Agent) Reboot(ctx context.Context, bootID string) error {
	return a.call(ctx, nil, nil, protocol.CommandReboot, "--boot="+bootID)
}

// Updates has the node refresh its package lists, and say what Update would do.
func (a Agent) Updates(ctx context.Context) (protocol.Updates, error) {
	return ask[protocol.Updates](ctx, a, nil, protocol.CommandUpdates)
}

// Update has the node upgrade its packages, unless that takes others than the allowed. It reports whether a reboot must follow.
func (a Agent) Update(ctx context.Context, allowed []protocol.Package) (bool, error) {
	return ask[bool](ctx, a, allowed, protocol.CommandUpdate)
}

// Acknowledge ends the condition of an order's revert.
func (a Agent) Acknowledge(ctx context.Context, sequence int64) error {
	return a.tell(ctx, sequence, nil, protocol.CommandAcknowledge)
}

// Diagnose returns the node's part of a bug report, by file name.
func (a Agent) Diagnose(ctx context.Context) (map[string]string, error) {
	return ask[map[string]string](ctx, a, nil, protocol.CommandDiagnose)
}

// Check has the node judge its services once its boot is done. It returns the warnings.
func (a Agent) Check(ctx context.Context) ([]string, error) {
	return ask[[]string](ctx, a, nil, protocol.CommandCheck)
}

// Inspect has the node try what workloads need. quick gives up sooner.
func (a Agent) Inspect(ctx context.Context, skip []string, quick bool) ([]protocol.Result, error) {
	return ask[[]protocol.Result](ctx, a, nil, append([]string{protocol.CommandInspect, fmt.Sprint("--quick=", quick)}, skip...)...)
}

// Recheck fails if the node is no longer well with its last change.
func (a Agent) Recheck(ctx context.Context) error {
	return a.call(ctx, nil, nil, protocol.CommandRecheck)
}

// PauseImage names the node's pause image.
func (a Agent) PauseImage(ctx context.Context) (string, error) {
	return ask[string](ctx, a, nil, protocol.CommandPauseImage)
}

// Answer has the node answer for one of its pods, and call the pod's Service.
func (a Agent) Answer(ctx context.Context, backend protocol.Backend) error {
	return a.tell(ctx, backend, nil, protocol.CommandAnswer)
}

// AwaitDNS returns once cluster DNS answers the node at an address.
func (a Agent) AwaitDNS(ctx context.Context, address string) error {
	return a.call(ctx, nil, nil, protocol.CommandAwaitDNS, address)
}

// AwaitName returns once each of the DNS servers knows a name.
func (a Agent) AwaitName(ctx context.Context, name string, servers []string) error {
	return a.call(ctx, nil, nil, append([]string{protocol.CommandAwaitName, name}, servers...)...)
}

// Credential has a control-plane node issue a short-lived administrator's certificate.
func (a Agent) Credential(ctx context.Context) (protocol.Credential, error) {
	return ask[protocol.Credential](ctx, a, nil, protocol.CommandCredential)
}

// StepDown stops the node's kubelet and API server.
func (a Agent) StepDown(ctx context.Context) error {
	return a.call(ctx, nil, nil, protocol.CommandStepDown)
}

// CoreAddons returns the YAML of cluster DNS and kube-proxy, as one version of kubeadm makes it from a config.
func (a Agent) CoreAddons(ctx context.Context, version versions.Kubernetes, config []byte) ([]byte, error) {
	var printed bytes.Buffer
	err := a.call(ctx, bytes.NewReader(config), &printed, protocol.CommandCoreAddons, version.String())
	return printed.Bytes(), err
}

// EtcdMembers lists them, as this node sees them.
func (a Agent) EtcdMembers(ctx context.Context) ([]protocol.Member, error) {
	return ask[[]protocol.Member](ctx, a, nil, protocol.CommandEtcdMembers)
}

// RemoveEtcdMember removes the member at an address.
func (a Agent) RemoveEtcdMember(ctx context.Context, address string) error {
	return a.call(ctx, nil, nil, protocol.CommandEtcdRemove, address)
}

// EncryptionUsage asks which keys the node's config has, and etcd's data needs.
func (a Agent) EncryptionUsage(ctx context.Context, question encryption.Question) (encryption.Usage, error) {
	return ask[encryption.Usage](ctx, a, question, protocol.CommandEncryptionUsage)
}

// KeepKeys gives a control-plane node the private keys that its Revisions name.
func (a Agent) KeepKeys(ctx context.Context, entries pki.Keys) error {
	return a.tell(ctx, entries, nil, protocol.CommandKeys)
}

// ScrubEtcd has the node's member drop all old versions of its values.
func (a Agent) ScrubEtcd(ctx context.Context) error {
	return a.call(ctx, nil, nil, protocol.CommandEtcdScrub)
}
