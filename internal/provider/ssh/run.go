package ssh

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/term"

	"slipway/internal/process"
	"slipway/internal/provider"
)

// Run implements provider.Provider.
func (p *Provider) Run(ctx context.Context, machine provider.Machine, command provider.Command) error {
	return p.run(ctx, machine.Host, true, command)
}

func (p *Provider) run(ctx context.Context, host string, asRoot bool, command provider.Command) error {
	client, err := p.connections.get(ctx, host)
	if err != nil {
		return err
	}
	session, err := client.NewSession()
	if err != nil {
		return fmt.Errorf("the connection to %s dropped: %w", host, err)
	}
	defer session.Close()
	defer context.AfterFunc(ctx, func() { session.Close() })()
	if command.Terminal {
		restore, err := attachTerminal(session)
		if err != nil {
			return err
		}
		defer restore()
	}
	if asRoot && client.User() != "root" {
		command.Args = append([]string{"sudo", "-n", "--"}, command.Args...)
	}
	session.Stdout, session.Stderr = command.Stdout, command.Stderr
	unread, err := feed(session, command.Stdin)
	if err != nil {
		return err
	}
	err = session.Run(quote(command.Args))
	select {
	case err := <-unread:
		return err
	default:
	}
	if exit, ran := errors.AsType[*ssh.ExitError](err); ran {
		return provider.ExitError(exit.ExitStatus())
	} else if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("the connection to %s dropped: %w", host, err))
	}
	return nil
}

// feed copies input apart from the session, which would wait for its end even
// after the command's. The channel tells why the input could not be read.
func feed(session *ssh.Session, input io.Reader) (<-chan error, error) {
	unread := make(chan error, 1)
	if input == nil {
		return unread, nil
	}
	pipe, err := session.StdinPipe()
	if err == nil {
		go func() {
			defer pipe.Close()
			if _, err := io.Copy(pipe, input); err != nil && !errors.Is(err, io.EOF) {
				unread <- err
			}
		}()
	}
	return unread, err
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

// quote keeps the login shell from reading anything into the arguments.
func quote(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

func (p *Provider) script(ctx context.Context, host string, asRoot bool, script string) (string, error) {
	var stdout, stderr bytes.Buffer
	err := p.run(ctx, host, asRoot, provider.Command{Args: []string{"sh", "-c", script}, Stdout: &stdout, Stderr: &stderr})
	if _, ran := errors.AsType[provider.ExitError](err); ran {
		err = fmt.Errorf("host %s: %w%s", host, err, process.Quote(stderr.String(), 3))
	}
	return strings.TrimSpace(stdout.String()), err
}
