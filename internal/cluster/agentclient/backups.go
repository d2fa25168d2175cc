package agentclient

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"slipway/internal/backup"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
)

// Snapshot writes one of etcd.
func (a Agent) Snapshot(ctx context.Context, w io.Writer) error {
	return a.call(ctx, nil, w, protocol.CommandSnapshot)
}

// Salvage is Snapshot for a member that has no quorum.
func (a Agent) Salvage(ctx context.Context, w io.Writer) error {
	return a.call(ctx, nil, w, protocol.CommandSalvage)
}

// Brief gives a control-plane node what it needs for its backups.
func (a Agent) Brief(ctx context.Context, briefing protocol.Briefing) error {
	return a.tell(ctx, briefing, nil, protocol.CommandBrief)
}

// Verify has a control-plane node start a throw-away control plane from a snapshot.
func (a Agent) Verify(ctx context.Context, request protocol.Verification, snapshot io.Reader) (census protocol.Census, err error) {
	line, _ := json.Marshal(request) // Plain data.
	var answer bytes.Buffer
	input := io.MultiReader(bytes.NewReader(append(line, '\n')), snapshot)
	if err = a.run(ctx, provider.Command{Args: []string{protocol.CommandVerify}, Stdin: input, Stdout: &answer, Compress: provider.Zstd}); err == nil {
		err = json.Unmarshal(answer.Bytes(), &census)
	}
	return census, err
}

// Backups lists those of a cluster on the machine. Neither that nor reading one needs an agent.
func (a Agent) Backups(ctx context.Context, cluster string) (copies []backup.Copy, err error) {
	const script = `for file in "$1"/*"$3" "$2"/*"$3"; do [ ! -f "$file" ] || stat -c '%s %n' "$file"; done`
	var listed bytes.Buffer
	args := []string{"sh", "-c", script, "backups", paths.BackupDir, paths.BackupCopyDir, backup.Suffix}
	if err := a.runner.Run(ctx, a.machine, provider.Command{Args: args, Stdout: &listed}); err != nil {
		return nil, err
	}
	for line := range strings.Lines(listed.String()) {
		number, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		size, _ := strconv.ParseInt(number, 10, 64) // It is only shown.
		if backup.ClusterOf(path.Base(file)) == cluster {
			copies = append(copies, backup.Copy{Name: path.Base(file), Size: size, Place: a.machine.Name + ":" + path.Dir(file),
				Open: func(ctx context.Context) (io.ReadCloser, error) { return a.open(ctx, file), nil }})
		}
	}
	return copies, nil
}

func (a Agent) open(ctx context.Context, file string) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		err := a.runner.Run(ctx, a.machine, provider.Command{Args: []string{"sh", "-c", `cat "$1"`, "backup", file}, Stdout: writer})
		if err != nil {
			err = fmt.Errorf("%s does not send it: %w", a.machine.Name, err)
		}
		writer.CloseWithError(err)
	}()
	return reader
}
