package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
)

// node is a machine in memory: the engine's Disk, Services, Host and Judge.
// Each process remembers what it read at its start, so a missed restart shows.
// One that read the word "bad" is unhealthy.
type node struct {
	files   map[string]Entry
	dirs    map[string]bool
	sysctls map[string]string
	enabled map[string]bool
	// loaded holds the unit files as systemd last read them.
	loaded map[string]string
	// running and pods hold what each unit and component read at its start.
	running, pods map[string]string
	// readAtBoot is what bootFile held when the machine started.
	readAtBoot  string
	boots       int
	rebootAsked bool
	unwritable  map[string]bool
	// incomplete is what Complete fails with, and cannotReboot what Reboot does.
	incomplete, cannotReboot error
	// firewall is what a unit that says "nft RULE" leaves in the kernel, even after it has stopped.
	firewall string
	// etcdMinor is what etcd's members have agreed on.
	etcdMinor string
	workloads []Pod
	lastTrial Trial

	// log lists each step, faults says at which of them something goes wrong,
	// and misdeeds lists what no order of steps should have caused.
	log      []string
	faults   map[int]fault
	misdeeds []string
}

type fault string

const (
	processCrash fault = "process crash"
	powerCut     fault = "power cut"
	diskFull     fault = "full disk"
)

const (
	vendorUnit = "vendor.service"
	bootFile   = "/etc/modprobe.d/site.conf"
	sysctlFile = "/etc/sysctl.d/slipway.conf"
	// hostsFile is written afresh at each boot, as container engines do.
	hostsFile = "/etc/hosts"
	hostsText = "127.0.0.1 localhost\n"
)

func unitPath(name string) string   { return paths.UserUnitDir + "/" + name }
func configPath(name string) string { return "/etc/slipway/" + name + "/config" }

// newNode returns a booted machine that Slipway has never touched.
func newNode() *node {
	n := &node{files: map[string]Entry{}, dirs: map[string]bool{}, enabled: map[string]bool{vendorUnit: true}}
	n.place(unitPath(vendorUnit), text("vendor's unit"))
	n.place("/etc/motd", Entry{Exists: true, Content: []byte("welcome\n"), Mode: 0o664, UID: 7, GID: 8})
	n.place("/etc/localtime", Entry{Exists: true, Link: "/usr/share/zoneinfo/UTC"})
	n.place("/etc/shared", text("theirs\n"))
	n.powerCycle()
	return n
}

func (n *node) clone() *node {
	c := *n
	c.files, c.dirs, c.sysctls, c.enabled = maps.Clone(n.files), maps.Clone(n.dirs), maps.Clone(n.sysctls), maps.Clone(n.enabled)
	c.loaded, c.running, c.pods = maps.Clone(n.loaded), maps.Clone(n.running), maps.Clone(n.pods)
	c.log, c.faults, c.misdeeds = nil, nil, slices.Clone(n.misdeeds)
	return &c
}

// step comes before each change to the node. A crash unwinds the engine by a panic.
func (n *node) step(what string) fault {
	f := n.faults[len(n.log)]
	if f != "" {
		what = fmt.Sprintf("%s at: %s", f, what)
	}
	n.log = append(n.log, what)
	if f == processCrash || f == powerCut {
		panic(f)
	}
	return f
}

func (n *node) powerCycle() {
	n.boots++
	n.firewall = ""
	maps.DeleteFunc(n.files, func(name string, _ Entry) bool { return paths.Within(name, "/run") })
	maps.DeleteFunc(n.dirs, func(name string, _ bool) bool { return paths.Within(name, "/run") })
	n.dirs["/run"] = true
	n.place(hostsFile, text(hostsText))
	n.rebootAsked, n.readAtBoot = false, n.content(bootFile)
	n.sysctls = map[string]string{"vm.swappiness": "60", "fs.file-max": "1000"}
	for setting := range strings.FieldsSeq(n.content(sysctlFile)) {
		key, value, _ := strings.Cut(setting, "=")
		n.sysctls[key] = value
	}
	n.running, n.pods = map[string]string{}, map[string]string{}
	n.readUnits()
	for name := range n.enabled {
		_ = n.start(name)
	}
}

func (n *node) readUnits() {
	n.loaded = map[string]string{}
	for name := range n.files {
		if strings.HasPrefix(name, paths.UserUnitDir) {
			n.loaded[path.Base(name)] = n.content(name)
		}
	}
}

func (n *node) start(name string) error {
	if n.loaded[name] == "" {
		return fmt.Errorf("%s not found", name)
	}
	n.running[name] = n.loaded[name] + "|" + n.content(configPath(name))
	if rule, isFirewall := strings.CutPrefix(n.loaded[name], "nft "); isFirewall {
		n.firewall = rule
	}
	return nil
}

var componentNames = []string{"etcd", "kube-apiserver"}

// syncPods is kubelet, which acts on a manifest at once but not on a pod's files.
func (n *node) syncPods() {
	if n.running[systemd.KubeletUnit] == "" || !n.files[paths.KubeletGate].Exists {
		return
	}
	for _, name := range componentNames {
		switch manifest := n.content(paths.ManifestPath(name)); {
		case manifest == "":
			delete(n.pods, name)
		case !strings.HasPrefix(n.pods[name], manifest+"|"):
			if !n.files[configPath(name)].Exists {
				n.misdeeds = append(n.misdeeds, name+" started before its file was there")
			}
			n.pods[name] = manifest + "|" + n.content(configPath(name))
		}
	}
}

func (n *node) Status(_ context.Context, name string) (UnitStatus, error) {
	active := n.running[name] != ""
	return UnitStatus{Enabled: n.enabled[name], Disabled: n.loaded[name] != "" && !n.enabled[name], Active: active, Well: active}, nil
}

func (n *node) Reload(context.Context) error {
	n.step("reload")
	n.readUnits()
	return nil
}

func (n *node) SetEnabled(_ context.Context, name string, enabled bool) error {
	if !enabled {
		n.step("disable " + name)
		delete(n.enabled, name)
		return nil
	}
	n.step("enable " + name)
	if !n.files[unitPath(name)].Exists {
		return fmt.Errorf("cannot enable %s", name)
	}
	n.enabled[name] = true
	return nil
}

func (n *node) Run(_ context.Context, verb Verb, name string) (err error) {
	n.step(string(verb) + " " + name)
	switch active := n.running[name] != ""; {
	case verb == Stop:
		delete(n.running, name)
	case verb == Restart, verb == Start && !active, verb == TryRestart && active:
		err = n.start(name)
	}
	n.syncPods()
	return err
}

func manifestOf(r *revision.Revision, name string) revision.File {
	return revision.File{Path: paths.ManifestPath(name), Content: []byte("pod " + r.ComponentDigest(name)), Mode: 0o600, Restart: []string{name}, Generated: true}
}

func (n *node) Complete(_ context.Context, r *revision.Revision) error {
	for _, component := range r.Components {
		if _, inherited := r.File(paths.ManifestPath(component.Name)); !inherited {
			r.Files = append(r.Files, manifestOf(r, component.Name))
		}
	}
	return n.incomplete
}

func (n *node) Sysctl(key string) (string, error) {
	if n.sysctls[key] == "" {
		return "", errors.New("no such file")
	}
	return n.sysctls[key], nil
}

func (n *node) SetSysctl(key, value string) error {
	n.step("sysctl " + key + "=" + value)
	n.sysctls[key] = value
	return nil
}

func (n *node) Install(_ context.Context, _ *revision.Revision, packages []string) error {
	n.step("install " + strings.Join(packages, " "))
	return nil
}

func (n *node) Prepare(context.Context, *revision.Revision) error {
	n.step("pull images")
	return nil
}

func (n *node) RunHook(_ context.Context, _ *revision.Revision, hook revision.Hook) error {
	n.step("hook " + hook.Name)
	if strings.Contains(hook.Script, "bad") {
		return errors.New("failed: " + hook.Script)
	}
	return nil
}

func (n *node) StopComponent(_ context.Context, name string, _ time.Time) error {
	n.step("stop " + name)
	delete(n.pods, name)
	n.syncPods()
	return nil
}

func (*node) ReplacePods(_ context.Context, _ []string, _ time.Time, write func() error) error {
	return write()
}

func (n *node) SeedEtcd(context.Context, *revision.Revision) error {
	n.step("seed etcd")
	return nil
}

func (n *node) Join(context.Context, *revision.Revision) error {
	n.step("join")
	return nil
}

func (n *node) EtcdIsAt(_ context.Context, minor string) bool { return n.etcdMinor == minor }

func (n *node) BootID() string { return strconv.Itoa(n.boots) }

func (n *node) Reboot(context.Context) error {
	n.step("reboot")
	n.rebootAsked = n.cannotReboot == nil
	return n.cannotReboot
}

func (n *node) SaveNetwork(context.Context) json.RawMessage { return []byte(strconv.Quote(n.firewall)) }

func (n *node) RestoreNetwork(_ context.Context, saved json.RawMessage, isNeeded func() bool) (err error) {
	if string(saved) != strconv.Quote(n.firewall) && isNeeded() {
		n.step("restore the network")
		n.firewall, err = strconv.Unquote(string(saved))
	}
	return err
}

func (n *node) Survey(context.Context, *revision.Revision, []string, bool) Survey {
	survey := Survey{Pods: n.workloads}
	if strings.Contains(n.firewall, "bad") {
		survey.Results = []protocol.Result{{Check: protocol.CheckDNS, Outcome: protocol.Faulty}}
	}
	return survey
}

func (n *node) Await(_ context.Context, _ *revision.Revision, trial Trial) (Verdict, error) {
	if !trial.Final {
		n.step("await ready")
		return Verdict{}, nil
	}
	n.step("judge")
	n.lastTrial = trial
	for _, readers := range []map[string]string{n.running, n.pods, {"the kernel": n.readAtBoot}, {"the firewall": n.firewall}} {
		for _, name := range slices.Sorted(maps.Keys(readers)) {
			if read := readers[name]; strings.Contains(read, "bad") {
				return Verdict{}, fmt.Errorf("%s exited: %s", name, read[strings.LastIndex(read, "|")+1:])
			}
		}
	}
	return Verdict{}, nil
}
