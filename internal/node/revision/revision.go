// Package revision describes what a node should have, and how one such
// description differs from another. It is plain data, shared by the CLI and
// the agent.
package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"slipway/internal/node/keyring"
	"slipway/internal/node/versions"
)

// Format is the version of a stored Revision.
const Format = 1

// ControlPlanePool is the name of the control plane's pool.
const ControlPlanePool = "control-plane"

// Revision is everything that one pool's nodes should have.
type Revision struct {
	Format     int    `json:"format"`
	ID         string `json:"id"`
	Pool       string `json:"pool"`
	Kubernetes string `json:"kubernetes"`
	// Hosted marks a node of EKS, whose kubelet and containerd come with its image.
	Hosted     bool              `json:"hosted,omitempty"`
	Network    Network           `json:"network"`
	Files      []File            `json:"files,omitempty"`
	Units      []Unit            `json:"units,omitempty"`
	Components []Component       `json:"components,omitempty"`
	Hooks      []Hook            `json:"hooks,omitempty"`
	Checks     []Check           `json:"checks,omitempty"`
	Sysctls    map[string]string `json:"sysctls,omitempty"`
	Packages   []string          `json:"packages,omitempty"`
	Images     []string          `json:"images,omitempty"`
	// Certificates is set on the control plane, whose agents issue their own.
	Certificates Certificates `json:"certificates,omitzero"`
	// FloatingAddress is held by one control-plane node at a time.
	FloatingAddress string `json:"floatingAddress,omitempty"`
	Backup          Backup `json:"backup,omitzero"`
	// Keys is the control plane's, for its backups.
	Keys keyring.Keyring `json:"keys,omitempty"`
	// LoginKeys are those of the CLI that sshd takes, once they have been rotated. ReaderKey lets in only commands that read.
	LoginKeys []string `json:"loginKeys,omitempty"`
	ReaderKey string   `json:"readerKey,omitempty"`
	// RotatedReaderKey takes the place of ReaderKey, once the login has been rotated.
	RotatedReaderKey string `json:"rotatedReaderKey,omitempty"`
	// Env is the environment of all that the agent runs: the proxy settings.
	Env map[string]string `json:"env,omitempty"`
}

// Network is the cluster's address ranges.
type Network struct {
	PodCIDR     string `json:"podCIDR"`
	ServiceCIDR string `json:"serviceCIDR"`
	// Managed is false when an add-on provides the pod network.
	Managed bool `json:"managed"`
	// Tunnel is set where even a node's own subnet drops the addresses of pods.
	Tunnel bool `json:"tunnel,omitempty"`
}

// Certificates says what a control-plane node issues for its components.
type Certificates struct {
	Lifetime time.Duration `json:"lifetime"`
	// Names are those of the API, besides the node's own.
	Names []string `json:"names"`
}

// Backup is the schedule on which a control-plane node backs the cluster up.
type Backup struct {
	Every      time.Duration `json:"every"`
	Keep       int           `json:"keep"`
	Recipients []string      `json:"recipients,omitempty"`
	// Defaults is set in a Revision of 0.2 alone, whose backups had no state.
	Defaults versions.Defaults `json:"defaults,omitempty"`
	To       Bucket            `json:"to,omitzero"`
}

// Bucket is a folder in S3, or in a store like it.
type Bucket struct {
	Address  string `json:"address"`
	Region   string `json:"region"`
	Endpoint string `json:"endpoint,omitempty"`
}

// File is a file or a symbolic link.
type File struct {
	Path    string `json:"path"`
	Content []byte `json:"content,omitempty"`
	Link    string `json:"link,omitempty"`
	Mode    uint32 `json:"mode,omitempty"`
	// Owner is "user:group", by name or number; root if empty.
	Owner string `json:"owner,omitempty"`
	// Restart names the units and components that read the file at start.
	Restart []string `json:"restart,omitempty"`
	// Reboot marks a file that is only read while the machine boots.
	Reboot bool `json:"reboot,omitempty"`
	// Section marks content that is one part of a file shared with others.
	Section bool `json:"section,omitempty"`
	Secret  bool `json:"secret,omitempty"`
	// Stamp, if set, stands for the content in every comparison: a secret's
	// keyed digest or version, or the source of a value whose changes are ignored.
	Stamp string `json:"stamp,omitempty"`
	// Remote is where the node itself gets the content.
	Remote *Remote `json:"remote,omitempty"`
	// Generated marks a file that the agent made for one node.
	Generated bool `json:"generated,omitempty"`
	// Holds says, for a plan, which keys a file of the Keyring has. Entry is where the node finds a private one.
	Holds string `json:"holds,omitempty"`
	Entry string `json:"entry,omitempty"`
	// OneWay says why a change to the file cannot be undone.
	OneWay string `json:"oneWay,omitempty"`
}

// Remote names a value kept in AWS.
type Remote struct {
	Parameter bool   `json:"parameter,omitempty"`
	Name      string `json:"name"`
	Key       string `json:"key,omitempty"`
	Region    string `json:"region,omitempty"`
	Version   string `json:"version,omitempty"`
}

// UnitState is what a Revision demands of a unit.
type UnitState string

// A unit is enabled and running, neither, or left to whatever triggers it.
const (
	On        UnitState = "on"
	Off       UnitState = "off"
	Triggered UnitState = "triggered"
)

// Unit is a systemd unit whose state Slipway answers for. Its files are Files.
type Unit struct {
	Name  string    `json:"name"`
	State UnitState `json:"state"`
}

// Component is a static pod. Its manifest is made on the node, by kubeadm from
// the file KubeadmConfig or else from Pod, and changes with every file that
// names the component under Restart.
type Component struct {
	Name          string `json:"name"`
	Image         string `json:"image"`
	KubeadmConfig string `json:"kubeadmConfig,omitempty"`
	Pod           string `json:"pod,omitempty"`
	HealthURL     string `json:"healthURL"`
}

// Stage is when a hook runs.
type Stage string

// The stages, in order.
const (
	BeforeJoin Stage = "beforeJoin"
	AfterJoin  Stage = "afterJoin"
)

// Run is how often a hook runs.
type Run string

// A Once hook runs again when it changes; a FirstBoot hook does not.
const (
	Once      Run = "once"
	EveryBoot Run = "everyBoot"
	FirstBoot Run = "firstBoot"
)

// Hook is a Script that the agent runs on the node, or a Command in an Image.
type Hook struct {
	Name    string   `json:"name"`
	Stage   Stage    `json:"stage"`
	Run     Run      `json:"run"`
	Script  string   `json:"script,omitempty"`
	Command []string `json:"command,omitempty"`
	Image   string   `json:"image,omitempty"`
	// EnvFiles are Files that each hold a JSON object; later ones win.
	EnvFiles []string      `json:"envFiles,omitempty"`
	Timeout  time.Duration `json:"timeout"`
	WarnOnly bool          `json:"warnOnly,omitempty"`
	// Digest changes when the hook should run again.
	Digest string `json:"digest"`
}

// Check is a command that exits 0 while the node is healthy.
type Check struct {
	Name    string        `json:"name"`
	Path    string        `json:"path"`
	Timeout time.Duration `json:"timeout"`
}

// IsUnit tells a unit from a component in a File's Restart list.
func IsUnit(name string) bool { return strings.Contains(name, ".") }

// IsControlPlane reports whether the Revision is the control plane's.
func (r *Revision) IsControlPlane() bool { return r.Pool == ControlPlanePool }

// Minor returns the minor version of its Kubernetes; 0 if it has none.
func (r *Revision) Minor() int {
	version, _ := versions.Parse(r.Kubernetes)
	return version.Minor
}

// EtcdMinor returns that of its etcd, such as 3.6; "" if it has none.
func (r *Revision) EtcdMinor() string {
	etcd, _ := r.Component(versions.Etcd)
	return versions.EtcdMinor(etcd.Image)
}

// File returns the file at path.
func (r *Revision) File(path string) (File, bool) {
	i := slices.IndexFunc(r.Files, func(f File) bool { return f.Path == path })
	if i < 0 {
		return File{}, false
	}
	return r.Files[i], true
}

// Component returns the component called name.
func (r *Revision) Component(name string) (Component, bool) {
	i := slices.IndexFunc(r.Components, func(c Component) bool { return c.Name == name })
	if i < 0 {
		return Component{}, false
	}
	return r.Components[i], true
}

// Inherit returns the Revision as a node that is at old would take it: it keeps
// the content of files whose stamp is the same, and manifests that still fit.
func (r *Revision) Inherit(old *Revision) *Revision {
	heir := *r
	heir.Files = slices.DeleteFunc(slices.Clone(r.Files), func(f File) bool { return f.Generated })
	stamped := map[string]File{}
	for _, file := range old.Files {
		if file.Stamp != "" {
			stamped[file.Path] = file
		}
		if file.Generated && old.ComponentDigest(file.Restart[0]) == r.ComponentDigest(file.Restart[0]) {
			heir.Files = append(heir.Files, file)
		}
	}
	for i, file := range heir.Files {
		if kept, ok := stamped[file.Path]; ok && kept.Stamp == file.Stamp {
			heir.Files[i].Content, heir.Files[i].Remote = kept.Content, kept.Remote
		}
	}
	return &heir
}

// Seal orders the Revision and names it by its hash.
func (r *Revision) Seal() {
	slices.SortFunc(r.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	slices.SortFunc(r.Units, func(a, b Unit) int { return strings.Compare(a.Name, b.Name) })
	r.Packages = slices.Compact(slices.Sorted(slices.Values(r.Packages)))
	r.Images = slices.Compact(slices.Sorted(slices.Values(r.Images)))
	r.Format, r.ID = Format, ""
	named := *r
	named.Files = slices.Clone(r.Files)
	for i, file := range named.Files {
		if file.Stamp != "" {
			named.Files[i].Content, named.Files[i].Remote = nil, nil
		}
	}
	r.ID = Hash(named)
}

// Redacted returns a copy without the content of secret files.
func (r *Revision) Redacted() *Revision {
	redacted := *r
	redacted.Files = slices.Clone(r.Files)
	for i, file := range redacted.Files {
		if file.Secret {
			redacted.Files[i].Content = nil
		}
	}
	return &redacted
}

// Identity is equal for two files exactly when neither need replace the other.
func (f File) Identity() string {
	if f.Stamp != "" {
		f.Content = nil
	}
	return Hash([]any{f.Path, string(f.Content), f.Stamp, f.Link, f.Mode, f.Owner, f.Section})
}

// Hash returns a short digest of plain data.
func Hash(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // Only a channel or a function could cause it.
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}
