package clustertest

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"slipway/internal/cluster/plan"
	"slipway/internal/kube"
	"slipway/internal/node/keyring"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/pki"
	"slipway/internal/provider"
	"slipway/internal/sys/process"
)

var writingCommands = []string{"install", "start", protocol.CommandEnrol, protocol.CommandTrust, protocol.CommandReceive, protocol.CommandFetch,
	protocol.CommandSubmit, protocol.CommandReboot, protocol.CommandStepDown, protocol.CommandEtcdRemove, protocol.CommandKeys, protocol.CommandEtcdScrub,
	protocol.CommandAcknowledge, protocol.CommandUpdate, protocol.CommandTakeOver, protocol.CommandBrief}

// Run takes the command lines of package agentclient.
func (b backend) Run(ctx context.Context, described provider.Machine, command provider.Command) error {
	if slices.Contains(command.Args, protocol.CommandReadAPI) {
		api, err := kube.New(&rest.Config{Host: "http://api.test", Transport: apiServer{b.World}})
		if err != nil {
			return err
		}
		b.do(func() { b.command.streams = append(b.command.streams, command.Stdin.(io.Closer)) })
		return api.ServeReader(ctx, command.Stdin, command.Stdout)
	}
	var input []byte
	if command.Stdin != nil {
		var err error
		if input, err = io.ReadAll(command.Stdin); err != nil {
			return err
		}
	}
	program, args := "", command.Args[1:]
	switch {
	case command.Args[0] != "sh":
	case command.Args[3] == "read":
		args = []string{"identity"}
	case command.Args[3] == "backups", command.Args[3] == "backup":
		args = command.Args[3:]
	case command.Args[3] == "sh":
		args = []string{"install", command.Args[5]}
	default:
		program, args = cmp.Or(command.Args[4], command.Args[3]), command.Args[6:]
	}
	var output any
	writes := slices.Contains(writingCommands, args[0])
	b.do(func() {
		// Any command may put its agent into the store of a node that has none of its protocol.
		if m := b.machines[described.Name]; m != nil && m.speaksOtherProtocol && args[0] == "install" {
			writes = false
		}
	})
	err := b.call(ctx, args[0]+" on "+described.Name, writes, func() (err error) {
		m := b.machines[described.Name]
		if described.Name == described.Host { // The state does not know it.
			m = b.onHost(described.Host)
		}
		switch {
		case m == nil || !m.isUp():
			return errors.New("no route to host")
		case program == paths.AgentPath && m.isLent:
		case program == paths.AgentPath && m.speaksOtherProtocol:
			return process.ExitError(protocol.ErrOtherProtocol)
		case program == paths.AgentPath && m.agent == "", program != paths.AgentPath && program != "" && !slices.Contains(m.store, program):
			return process.ExitError(protocol.ErrNoAgent)
		}
		if m.isForeign && slices.Contains(writingCommands, args[0]) {
			b.violate("%s was run on %s, which is another's", args[0], m.Name)
		}
		output, err = b.execute(m, program, args, input)
		if _, isStatus := errors.AsType[process.ExitError](err); err != nil && !isStatus && command.Stderr != nil {
			fmt.Fprintln(command.Stderr, err)
			return process.ExitError(1)
		}
		return err
	})
	switch raw, isRaw := output.([]byte); {
	case err != nil || command.Stdout == nil:
		return err
	case args[0] == protocol.CommandFollow:
		return b.follow(ctx, described.Name, args[1], json.NewEncoder(command.Stdout))
	case isRaw:
		_, err = command.Stdout.Write(raw)
		return err
	default:
		return json.NewEncoder(command.Stdout).Encode(output)
	}
}

func (w *World) follow(ctx context.Context, name, sequence string, out *json.Encoder) error {
	wanted, err := strconv.ParseInt(sequence, 10, 64)
	for told := (protocol.Report{}); err == nil; {
		w.mu.Lock()
		m, changed := w.machines[name], w.changed
		if m == nil || !m.isUp() {
			w.mu.Unlock()
			return errors.New("the connection was lost")
		}
		report := m.report
		w.mu.Unlock()
		if report.Sequence != told.Sequence || report.Phase != told.Phase {
			told, err = report, out.Encode(report)
		}
		if report.Sequence >= wanted && report.Phase.IsFinal() {
			break
		}
		select {
		case <-changed:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

var nodeKeyPEM = sync.OnceValue(func() []byte {
	_, key, err := pki.NewKey()
	if err != nil {
		panic(err)
	}
	public, _ := pki.PublicKeyPEM(key)
	return public
})

func decoded[T any](input []byte, use func(T) error) error {
	var value T
	if err := json.Unmarshal(input, &value); err != nil {
		return err
	}
	return use(value)
}

func (w *World) execute(m *machine, program string, args []string, input []byte) (any, error) {
	switch args[0] {
	case "install":
		m.store = append(slices.Clip(m.store), args[1])
	case "identity":
		if m.identity.ClusterUID == "" {
			return []byte{}, nil
		}
		return m.identity, nil
	case protocol.CommandTakeOver:
		w.demand(w.command.plan, "a new agent for "+m.Name, func(step plan.Step) bool {
			return hasLine(step, "the agent of "+m.Name) || (changes(step, m) && hasLine(step, "agent"))
		})
		m.agent, m.speaksOtherProtocol, m.isLent = path.Base(path.Dir(program)), false, false
	case protocol.CommandLend:
		m.isLent = true
	case "backups":
		return w.listBackups(m), nil
	case "backup":
		return w.backups[fileOn{m.Address, args[1]}], nil
	case protocol.CommandBrief:
		if !m.isControlPlane() {
			w.violate("%s was sent the state", m.Name)
		}
		m.briefing = protocol.Briefing{}
		return nil, json.Unmarshal(input, &m.briefing)
	case "start":
		m.steppedDown = false
	case "--unit":
		return []byte("waiting for the boot record"), nil
	case protocol.CommandIntroduce:
		return protocol.Introduction{PublicKey: nodeKeyPEM(), Store: m.store}, nil
	case protocol.CommandEnrol:
		return nil, decoded(input, func(enrolment protocol.Enrolment) error { return w.enrol(m, program, enrolment) })
	case protocol.CommandTrust:
		return nil, decoded(input, func(key protocol.PublicKey) error {
			m.orderKey = key
			return nil
		})
	case protocol.CommandKeys:
		return nil, decoded(input, func(entries pki.Keys) error {
			if !m.isControlPlane() {
				w.violate("%s was sent private keys", m.Name)
			}
			m.entries = entries
			return nil
		})
	case protocol.CommandReceive:
		return nil, m.receive(input)
	case protocol.CommandFetch:
		return nil, decoded(input, func(files []protocol.StoreFile) error { return w.fetchFiles(m, files) })
	case protocol.CommandObserve:
		return m.observation(), nil
	case protocol.CommandSubmit:
		return nil, decoded(input, func(delivery protocol.Delivery) error {
			w.noteOrder(m.Name, delivery.Order)
			w.take(m, delivery)
			return nil
		})
	case protocol.CommandReboot:
		if args[1] == "--boot="+m.bootID() {
			w.reboot(m)
		}
	case protocol.CommandUpdates:
		return protocol.Updates{Packages: m.updates, Reboot: m.awaitsReboot || hasKernel(m.updates)}, nil
	case protocol.CommandUpdate:
		err := decoded(input, func(allowed []protocol.Package) error { return w.update(m, allowed) })
		return m.awaitsReboot, err
	case protocol.CommandAcknowledge:
		return nil, json.Unmarshal(input, &m.acknowledged)
	case protocol.CommandInspect:
		return []protocol.Result{w.inspect(m)}, nil
	case protocol.CommandRecheck:
		if hasFile(m.current, BadLater) {
			return nil, errors.New("app.service has failed")
		}
	case protocol.CommandFollow, protocol.CommandAwaitDNS, protocol.CommandAwaitName:
	case protocol.CommandPauseImage:
		return nil, errors.New("the simulation runs no pod of a check")
	default:
		return w.executeOnControlPlane(m, args)
	}
	return nil, nil
}

func (w *World) executeOnControlPlane(m *machine, args []string) (any, error) {
	if !m.isControlPlane() {
		return nil, fmt.Errorf("%s is not in the control plane", m.Name)
	}
	switch args[0] {
	case protocol.CommandCredential:
		cert, key, err := w.keys.Credential("slipway", nil, time.Hour)
		return protocol.Credential{Cert: cert, Key: key}, err
	case protocol.CommandStepDown:
		w.demand(w.command.plan, "stopping the API server of "+m.Name, w.destroys(m.Name))
		m.steppedDown = true
		return nil, nil
	case protocol.CommandCoreAddons:
		if !slices.Contains(m.store, paths.BinaryPath(args[1], "kubeadm")) {
			return nil, errors.New("no such file: kubeadm")
		}
		return []byte(coreAddons), nil
	case protocol.CommandEncryptionUsage:
		return w.encryptionUsage(m), nil
	case protocol.CommandEtcdScrub:
		w.demand(w.command.plan, "rewriting etcd's file", func(step plan.Step) bool { return hasLine(step, "etcd's older versions") })
		return nil, nil
	case protocol.CommandSnapshot:
		if !w.votes(m) || !w.hasQuorum() {
			return nil, errors.New("this etcd member has no quorum")
		}
		return w.etcdNow().snapshot(), nil
	case protocol.CommandSalvage:
		return w.salvage(m)
	case protocol.CommandEtcdMembers:
		return w.members(m)
	case protocol.CommandEtcdRemove:
		return nil, w.removeMember(m, args[1])
	default:
		return nil, fmt.Errorf("unknown command %q", args[0])
	}
}

func (w *World) enrol(m *machine, program string, enrolment protocol.Enrolment) error {
	if _, hasKeys := enrolment.PKI[pki.ClusterCA+".key"]; hasKeys != m.isControlPlane() || enrolment.PKI[keyring.LoginKey] != nil {
		w.violate("%s was enrolled with the wrong keys", m.Name)
	}
	w.demand(w.command.plan, "enrolling "+m.Name, func(step plan.Step) bool {
		return makes(m.Name)(step) || hasLine(step, "node "+m.Name) || (slices.Contains(step.Nodes, m.Name) && hasLine(step, "kubelet's certificate"))
	})
	if m.agent == "" {
		m.identity, m.agent = enrolment.Identity, path.Base(path.Dir(program))
	}
	m.controlPlane = enrolment.ControlPlane
	m.orderKey, m.expired, m.registered = enrolment.OrderKey, false, false
	return m.takeEnrolment(enrolment)
}

func (m *machine) receive(archive []byte) error {
	for files := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch name := "/" + header.Name; name {
		case paths.SnapshotPath:
			m.snapshot = must(io.ReadAll(files))
		case paths.RevokedPath:
			m.revoked = must(io.ReadAll(files))
		default:
			m.store = append(slices.Clip(m.store), name)
		}
	}
}

func (w *World) fetchFiles(m *machine, files []protocol.StoreFile) error {
	for _, file := range files {
		if !w.files[file.SHA256] {
			return fmt.Errorf("the boot store lacks %s", file.Path)
		}
		m.store = append(slices.Clip(m.store), file.Path)
	}
	return nil
}

func (w *World) inspect(m *machine) protocol.Result {
	if m.failsChecks || hasFile(m.current, BadForPods) || w.objects[objectKey{"ConfigMap", "default", Bad}] != nil {
		return protocol.Result{Check: protocol.CheckDNS, Outcome: protocol.Faulty, Message: "check dns failed"}
	}
	return protocol.Result{Check: protocol.CheckDNS, Outcome: protocol.Passed}
}

func (w *World) reboot(m *machine) {
	w.demand(w.command.plan, "rebooting "+m.Name, func(step plan.Step) bool {
		return slices.Contains(step.Nodes, m.Name) && step.Disruption == plan.Reboot
	})
	w.disturb(m, "was rebooted", true, func() { m.rebooting = true })
	time.AfterFunc(2*time.Second, func() {
		w.do(func() {
			m.rebooting, m.awaitsReboot, m.failsChecks = false, false, m.failsChecks || m.breaksAtBoot
			m.boots++
		})
	})
}

func hasKernel(packages []protocol.Package) bool {
	return slices.ContainsFunc(packages, func(p protocol.Package) bool { return p.Name == Kernel })
}

func (w *World) update(m *machine, allowed []protocol.Package) error {
	for _, due := range m.updates {
		if !slices.Contains(allowed, due) {
			return fmt.Errorf("the update would now install %s", due.Name)
		}
		w.demand(w.command.plan, "upgrading "+due.Name+" on "+m.Name, func(step plan.Step) bool { return hasLine(step, "package "+due.Name) })
	}
	w.disturb(m, "was updated", true, func() { m.updates, m.awaitsReboot = nil, m.awaitsReboot || hasKernel(m.updates) })
	return nil
}

// members answers as etcd does: without a quorum, no member is healthy.
func (w *World) members(asked *machine) (members []protocol.Member, _ error) {
	switch {
	case asked.startedEmptyEtcd:
		return []protocol.Member{{Name: asked.Name, Address: asked.Address, Healthy: true}}, nil
	case asked.lostEtcdData:
		return nil, errors.New("/var/lib/etcd has lost etcd's data")
	case !w.votes(asked):
		return nil, errors.New("etcd does not answer")
	}
	for _, address := range slices.Sorted(maps.Keys(w.etcd)) {
		m := w.machines[w.etcd[address]]
		members = append(members, protocol.Member{Name: w.etcd[address], Address: address, Healthy: w.hasQuorum() && m != nil && m.Address == address &&
			w.votes(m)})
	}
	return members, nil
}

// removeMember leaves out etcd's own check of the quorum, so that Slipway's is what counts.
func (w *World) removeMember(via *machine, address string) error {
	name, isMember := w.etcd[address]
	if !w.votes(via) || !w.hasQuorum() {
		return errors.New("etcd has no leader")
	} else if !isMember {
		return nil
	}
	w.demand(w.command.plan, "removing "+name+" from etcd", w.destroys(name))
	delete(w.etcd, address)
	if !w.hasQuorum() {
		w.violate("etcd lost its quorum when %s was removed", name)
	}
	return nil
}

const coreAddons = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: kube-proxy, namespace: kube-system}, data: {config.conf: nftables}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: kube-proxy, namespace: kube-system},
 spec: {selector: {matchLabels: {k8s-app: kube-proxy}}, template: {spec: {containers: [{name: kube-proxy}]}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: coredns, namespace: kube-system}, data: {Corefile: kubeadm}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: coredns, namespace: kube-system},
 spec: {replicas: 2, selector: {matchLabels: {k8s-app: kube-dns}}, template: {spec: {containers: [{name: coredns}]}}}}
`
