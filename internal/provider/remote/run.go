package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/term"

	"slipway/internal/node/protocol"
	"slipway/internal/provider"
	"slipway/internal/sys/process"
)

// Run runs a command as the user who is logged in. host is for messages.
//
// Run returns as soon as ctx ends, and the command may go on. sshd keeps a session open
// for as long as its command runs, and a host that is down answers nothing.
func Run(ctx context.Context, client *ssh.Client, host string, command provider.Command) error {
	if command.Terminal {
		return runSession(ctx, client, host, command) // sshd hangs up on it, and the terminal must be restored first.
	}
	var output gate
	defer output.shut()
	command.Stdout, command.Stderr = output.before(command.Stdout), output.before(command.Stderr)
	result := make(chan error, 1)
	go func() { result <- runSession(ctx, client, host, command) }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func runSession(ctx context.Context, client *ssh.Client, host string, command provider.Command) error {
	session, err := client.NewSession()
	if err != nil {
		return fmt.Errorf("the connection to %s dropped: %w", host, err)
	}
	defer session.Close()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	defer context.AfterFunc(ctx, func() { session.Close() })()
	if command.Terminal {
		restore, err := attachTerminal(session)
		if err != nil {
			return err
		}
		defer restore()
	}
	session.Stdout, session.Stderr = command.Stdout, command.Stderr
	line, send := Quote(command.Args), copyPlain
	switch command.Compress {
	case provider.Gzip:
		line, send = "gzip -dc | "+line, CopyGzip
	case provider.Zstd:
		line, send = line+" "+Quote([]string{protocol.ZstdFlag}), CopyZstd
	}
	unread, err := feed(session, command.Stdin, send)
	if err != nil {
		return err
	}
	err = session.Run(line)
	select {
	case err := <-unread:
		return err
	default:
	}
	if exit, ran := errors.AsType[*ssh.ExitError](err); ran {
		return process.ExitError(exit.ExitStatus())
	} else if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("the connection to %s dropped: %w", host, err))
	}
	return nil
}

// feed copies input apart from the session, which would wait for its end even
// after the command's. The channel tells why the input could not be read.
func feed(session *ssh.Session, input io.Reader, send func(io.Writer, io.Reader) error) (<-chan error, error) {
	unread := make(chan error, 1)
	if input == nil {
		return unread, nil
	}
	pipe, err := session.StdinPipe()
	if err == nil {
		go func() {
			defer pipe.Close()
			if err := send(pipe, input); err != nil && !errors.Is(err, io.EOF) {
				unread <- err
			}
		}()
	}
	return unread, err
}

func copyPlain(w io.Writer, r io.Reader) error {
	_, err := io.Copy(w, r)
	return err
}

func attachTerminal(session *ssh.Session) (restore func(), err error) {
	terminal := int(os.Stdin.Fd())
	width, height, _ := term.GetSize(terminal)
	if err := session.RequestPty(cmp.Or(os.Getenv("TERM"), "xterm"), height, width, nil); err != nil {
		return nil, err
	}
	before, err := term.MakeRaw(terminal)
	return func() { _ = term.Restore(terminal, before) }, err
}

// Quote keeps the login shell from reading anything into the arguments.
func Quote(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
