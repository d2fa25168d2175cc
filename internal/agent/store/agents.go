package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/atomicfile"
)

// An agent's directory is named after its digest.
func digestIn(agentPath string) string { return filepath.Base(filepath.Dir(agentPath)) }

// InstalledAgent returns the digest of the agent that the service runs. It is empty until an agent of this protocol does.
func (s Store) InstalledAgent() string {
	target, err := os.Readlink(s.Root.Path(paths.AgentPath))
	if err != nil || s.Root.Has(paths.LentAgentPath(protocol.Number)) {
		return ""
	}
	return digestIn(target)
}

// InstallSelf makes this program the node's agent, unless the node has one. The program must lie in the store.
func (s Store) InstallSelf() error {
	if s.Root.Has(paths.AgentPath) && s.InstalledAgent() != "" {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return errors.Join(s.link(paths.RescuePath, digestIn(self)), s.link(paths.AgentPath, digestIn(self)))
}

// LendSelf has this program answer the CLI on a node whose service speaks another protocol.
func (s Store) LendSelf() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return s.link(paths.LentAgentPath(protocol.Number), digestIn(self))
}

// AddSelf moves this program into the store, and returns its path there.
func (s Store) AddSelf() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	digest, err := digestOf(self)
	if err != nil {
		return "", err
	}
	program, err := os.Open(self)
	if err != nil {
		return "", err
	}
	defer program.Close()
	path := paths.AgentBinaryPath(digest)
	target := s.Root.Path(path)
	return path, errors.Join(program.Sync(), os.MkdirAll(filepath.Dir(target), 0o755), os.Rename(self, target))
}

func (s Store) link(path, digest string) error {
	return atomicfile.Symlink(s.Root.Path(path), paths.AgentBinaryPath(digest))
}

var sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// VerifyAgent lets an order name only a program that root has put into the store.
func (s Store) VerifyAgent(digest string) error {
	if !sha256Pattern.MatchString(digest) {
		return fmt.Errorf("the order names the agent %.80q, which is no SHA-256 digest", digest)
	}
	found, err := digestOf(s.Root.Path(paths.AgentBinaryPath(digest)))
	if err != nil {
		return fmt.Errorf("the node does not have the agent that the order names: %w", err)
	}
	if found != digest {
		return fmt.Errorf("%s is damaged; remove it and apply again", paths.AgentBinaryPath(digest))
	}
	return nil
}
