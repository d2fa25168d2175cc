// Package chart renders Helm charts with the helm program, and knows what Helm's annotations mean.
package chart

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"slipway/internal/sys/process"
)

// Release is one rendering of a chart.
type Release struct {
	// Chart is the path of a directory or an archive.
	Chart           string
	Name, Namespace string
	Values          map[string]any
	IsUpgrade       bool
	// Kubernetes is the version to render for.
	Kubernetes string
	// API is the address of the cluster's API, for lookup and Capabilities. It may be empty.
	API string
}

// Render returns the chart's objects as YAML: CRDs, hooks and all.
func (r Release) Render(ctx context.Context) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "slipway-helm-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	out, kubeconfig := filepath.Join(scratch, "out"), filepath.Join(scratch, "kubeconfig")
	// With --output-dir helm does not hold the objects against the API, which may not have their kinds yet.
	args := []string{"template", "--include-crds", "--output-dir=" + out, "--values=-", "--namespace=" + r.Namespace,
		"--kubeconfig=" + kubeconfig, "--kube-version=" + r.Kubernetes}
	if r.API != "" {
		args = append(args, "--dry-run=server")
	}
	if r.IsUpgrade {
		args = append(args, "--is-upgrade")
	}
	values, err := json.Marshal(r.Values)
	if err := errors.Join(err, os.Mkdir(out, 0o700), writeKubeconfig(kubeconfig, r.API)); err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, "helm", append(args, "--", r.Name, r.Chart)...)
	command.Stdin = strings.NewReader(string(values))
	// Nothing of the user's may lead helm to another cluster.
	command.Env = append(slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "HELM_KUBE") }),
		"KUBECACHEDIR="+filepath.Join(scratch, "cache"))
	if _, err := process.Tool(command, process.Helm); err != nil {
		return nil, err
	}
	return joinFiles(os.DirFS(out))
}

func writeKubeconfig(path, server string) error {
	type fields = map[string]any
	config, _ := json.Marshal(fields{"apiVersion": "v1", "kind": "Config", "current-context": "slipway", // Plain data.
		"clusters": []fields{{"name": "slipway", "cluster": fields{"server": server}}},
		"contexts": []fields{{"name": "slipway", "context": fields{"cluster": "slipway"}}}})
	return os.WriteFile(path, config, 0o600)
}

func joinFiles(dir fs.FS) (joined []byte, err error) {
	err = fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(dir, name)
		joined = append(append(joined, "\n---\n"...), text...)
		return err
	})
	return joined, err
}

// Digest changes with the content of a local chart. Hidden files, such as an editor's, do not count.
func Digest(path string) (string, error) {
	digest := sha256.New()
	err := digestTree(digest, path, ".")
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}

// digestTree follows links, as helm does.
func digestTree(digest io.Writer, root, name string) error {
	path := filepath.Join(root, name)
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		content, err := os.ReadFile(path)
		fmt.Fprintf(digest, "%q %x\n", filepath.ToSlash(name), sha256.Sum256(content))
		return err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if err == nil && !strings.HasPrefix(entry.Name(), ".") {
			err = digestTree(digest, root, filepath.Join(name, entry.Name()))
		}
	}
	return err
}
