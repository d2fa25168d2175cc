package host

import (
	"bytes"
	"cmp"
	"os"
	"slices"
	"strings"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/atomicfile"
)

// These comments end Slipway's lines. That of a first boot has none until its key is rotated.
const loginMark, readerMark = " slipway-login", " slipway-reader"

const readersOptions = `restrict,command="` + paths.AgentPath + " " + protocol.CommandRead + `" `

// ensureLogins gives sshd the Revision's keys.
func (m *Machine) ensureLogins(r *revision.Revision) error {
	path := m.Root.Path(paths.AuthorizedKeys)
	found, _ := os.ReadFile(path) // There may be none.
	wanted := withLogins(found, r)
	if bytes.Equal(found, wanted) {
		return nil
	}
	return atomicfile.Write(path, wanted, 0o600)
}

func withLogins(file []byte, r *revision.Revision) (wanted []byte) {
	for _, key := range r.LoginKeys {
		wanted = append(wanted, key+loginMark+"\n"...)
	}
	if r.ReaderKey != "" {
		wanted = append(wanted, readersOptions+cmp.Or(r.RotatedReaderKey, r.ReaderKey)+readerMark+"\n"...)
	}
	for line := range strings.Lines(string(file)) {
		text := strings.TrimSpace(line)
		// A Revision from before the first rotation names no key, and must not lock the CLI out.
		isReplaced := r.LoginKeys != nil && (strings.HasSuffix(text, loginMark) || slices.Contains(r.LoginKeys, text))
		if !isReplaced && !strings.HasSuffix(text, readerMark) {
			wanted = append(wanted, line...)
		}
	}
	return wanted
}
