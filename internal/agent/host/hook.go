package host

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/sys/process"
)

// RunHook implements engine.Host. Variables reach a hook through its
// environment alone, never through a command line.
func (m *Machine) RunHook(ctx context.Context, r *revision.Revision, hook revision.Hook) error {
	env, err := m.hookEnvironment(r, hook)
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, hook.Timeout)
	defer cancel()
	var output string
	if hook.Image == "" {
		output, err = RunScript(limited, r, hook.Script, env...)
	} else {
		output, err = runContainer(limited, hook, env)
	}
	output = revision.NewMask(r).Replace(output)
	for line := range strings.Lines(output) {
		log.Printf("hook %s: %s", hook.Name, line)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(limited.Err(), context.DeadlineExceeded):
		return fmt.Errorf("did not end within %s%s", hook.Timeout, process.Quote(output, 10))
	default:
		return fmt.Errorf("failed (%w)%s", err, process.Quote(output, 10))
	}
}

func (m *Machine) hookEnvironment(r *revision.Revision, hook revision.Hook) ([]string, error) {
	variables := map[string]string{"SLIPWAY_CLUSTER": m.Identity.Cluster, "SLIPWAY_POOL": m.Identity.Pool, "SLIPWAY_NODE": m.Identity.Name}
	maps.Copy(variables, proxyVariables(r))
	for _, path := range hook.EnvFiles {
		if file, _ := r.File(path); json.Unmarshal(file.Content, &variables) != nil {
			return nil, fmt.Errorf("cannot read its variables from %s", path)
		}
	}
	return assignments(variables), nil
}

// proxyVariables has the proxy's login too, which a Revision holds as a secret file.
func proxyVariables(r *revision.Revision) map[string]string {
	variables := maps.Collect(maps.All(r.Env))
	login, _ := r.File(paths.ProxyLogin)
	for line := range strings.FieldsSeq(string(login.Content)) {
		name, value, _ := strings.Cut(line, "=")
		variables[name] = value
	}
	return variables
}

func assignments(variables map[string]string) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, name+"="+variables[name])
	}
	return list
}

func environment(r *revision.Revision) []string {
	return append([]string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "LANG=C.UTF-8"},
		assignments(proxyVariables(r))...)
}

// RunScript runs one of a Revision's files, and returns all that it printed.
func RunScript(ctx context.Context, r *revision.Revision, path string, env ...string) (string, error) {
	command := exec.CommandContext(ctx, "/bin/bash", "-e", path)
	if file, _ := r.File(path); bytes.HasPrefix(file.Content, []byte("#!")) {
		command = exec.CommandContext(ctx, path)
	}
	command.Env, command.Dir = append(environment(r), env...), "/"
	return capture(command)
}

// capture gives the command a file to print to. A pipe would be held open by
// any daemon that the command leaves, and break that daemon once closed.
func capture(command *exec.Cmd) (string, error) {
	const keptBytes = 256 << 10
	file, err := os.CreateTemp("/run", "slipway-output-")
	if err != nil {
		return "", err
	}
	defer file.Close()
	_ = os.Remove(file.Name())
	command.Stdout, command.Stderr, command.SysProcAttr = file, file, &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	err = command.Run()
	size, _ := file.Seek(0, io.SeekCurrent)
	output, _ := io.ReadAll(io.NewSectionReader(file, max(0, size-keptBytes), keptBytes))
	if size > keptBytes {
		_, output, _ = bytes.Cut(output, []byte("\n")) // Half a secret would escape the mask.
	}
	return string(output), err
}

func runContainer(ctx context.Context, hook revision.Hook, env []string) (string, error) {
	if i := slices.IndexFunc(env, func(pair string) bool { return strings.Contains(pair, "\n") }); i >= 0 {
		name, _, _ := strings.Cut(env[i], "=")
		return "", fmt.Errorf("the variable %s has a line break, which a container cannot be given; deliver it under files", name)
	}
	return RunImage(ctx, hook.Image, env, []string{"--privileged", "--mount", "type=bind,src=/,dst=/host,options=rbind:rslave:rw"}, hook.Command)
}

// RunImage runs a command in an image on the node's network, outside Kubernetes.
func RunImage(ctx context.Context, image string, env, options, command []string) (string, error) {
	return RunNamed(ctx, "slipway-"+strings.ToLower(rand.Text()), image, env, options, command)
}

// RunNamed is RunImage with a name for the container, by which one that a crash has left can be removed.
func RunNamed(ctx context.Context, id, image string, env, options, command []string) (string, error) {
	args := slices.Concat([]string{"--namespace", "k8s.io", "run", "--rm", "--net-host", "--env-file", "/dev/stdin"}, options, []string{image, id}, command)
	run := exec.CommandContext(ctx, "ctr", args...)
	run.Env = append(os.Environ(), "CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS=true")
	run.Stdin = strings.NewReader(strings.Join(env, "\n"))
	output, err := capture(run)
	if ctx.Err() != nil {
		RemoveContainer(ctx, id)
	}
	return output, err
}

// RemoveContainer kills and removes a container, if it is there.
func RemoveContainer(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	_, _ = ctr(ctx, "tasks", "delete", "--force", id)
	_, _ = ctr(ctx, "containers", "delete", id)
}
