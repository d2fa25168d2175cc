package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"slipway/internal/kube"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
)

func (c commands) addReading() {
	c.add(protocol.CommandRead, cobra.NoArgs, func(context.Context, []string) error { return read() })
	c.add(protocol.CommandReadAPI, cobra.NoArgs, func(ctx context.Context, _ []string) error { return readAPI(ctx, os.Stdin, os.Stdout) })
	c.add(protocol.CommandRelay, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		return relay(ctx, args[0], os.Stdin, os.Stdout)
	})
}

// readingCommands change nothing, and give away no key.
var readingCommands = []string{protocol.CommandObserve, protocol.CommandFollow, protocol.CommandEtcdMembers, protocol.CommandEncryptionUsage,
	protocol.CommandCoreAddons, protocol.CommandReadAPI, protocol.CommandRelay, protocol.CommandDiagnose}

var errOnlyReads = errors.New("this login may only read; all else needs the cluster's keys")

// read is the forced command of an SSH key that may only read. It runs what the CLI asked for, if that does no more.
func read() error {
	args, err := readingArgs(os.Getenv("SSH_ORIGINAL_COMMAND"))
	if err != nil {
		return err
	}
	return syscall.Exec(paths.AgentPath, append([]string{paths.AgentPath}, args...), os.Environ())
}

// readingArgs takes the words from the protocol's number on. No shell sees them.
func readingArgs(commandLine string) ([]string, error) {
	_, rest, hasNumber := strings.Cut(commandLine, " '--protocol=")
	args := strings.Fields("--protocol=" + strings.ReplaceAll(rest, "'", ""))
	if hasNumber && args[0] != protocol.NumberFlag {
		return nil, protocol.ErrOtherProtocol
	}
	if len(args) < 2 || !slices.Contains(readingCommands, args[1]) || strings.Contains(rest, "/") {
		return nil, errOnlyReads
	}
	return args, nil
}

// readAPI serves one connection to the API that can change nothing.
func readAPI(ctx context.Context, in io.Reader, out io.Writer) error {
	admin, err := kube.ForControlPlane()
	if err != nil {
		return err
	}
	return admin.ServeReader(ctx, in, out)
}

// relay joins its input and output to another node's sshd, or to the API of EKS.
func relay(ctx context.Context, address string, in io.Reader, out io.Writer) error {
	if _, port, _ := net.SplitHostPort(address); port != "22" && port != "443" {
		return fmt.Errorf("%s is neither sshd nor the API", address)
	}
	conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	go func() {
		defer conn.Close()
		_, _ = io.Copy(conn, in)
	}()
	_, _ = io.Copy(out, conn) // Either side may end it.
	return nil
}
