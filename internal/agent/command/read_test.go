package command

import (
	"errors"
	"strings"
	"testing"

	"slipway/internal/agent/records"
	"slipway/internal/node/protocol"
)

func TestAReaderRunsOnlyWhatReads(t *testing.T) {
	const number = protocol.NumberFlag
	const start = `'sh' '-c' 'exec "$0" "$@"' '/opt/slipway/slipway-agent' '` + number + "' "
	onlyReads := errOnlyReads.Error()
	for line, want := range map[string]string{
		start + "'observe'":                       number + " observe",
		start + "'core-addons' '1.34.3'":          number + " core-addons 1.34.3",
		"'agent' '" + number + "' 'relay' 'a:22'": number + " relay a:22",
		"'agent' '--protocol=1000' 'observe'":     protocol.ErrOtherProtocol.Error(),
		start + "'core-addons' '../../../tmp'":    onlyReads,
		start + "'credential'":                    onlyReads,
		start + "'snapshot'":                      onlyReads,
		start + "'submit'":                        onlyReads,
		start:                                     onlyReads,
		"'cat' '/etc/kubernetes/pki/ca.key'":      onlyReads,
		"observe":                                 onlyReads,
		"":                                        onlyReads,
	} {
		args, err := readingArgs(line)
		got := strings.Join(args, " ")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", line, got, want)
		}
	}
}

func TestAnotherProtocolIsRefusedBeforeItsCommandIsRead(t *testing.T) {
	root := records.Root(t.TempDir())
	if err := run(t.Context(), root, []string{"--protocol=1000", "unheard-of", "--flag"}); !errors.Is(err, protocol.ErrOtherProtocol) {
		t.Errorf("got %v", err)
	}
	for _, args := range [][]string{{protocol.NumberFlag, protocol.CommandObserve}, {"agent", protocol.CommandObserve}} {
		if err := run(t.Context(), root, args); err == nil || err.Error() != "this machine is not a Slipway node" {
			t.Errorf("%q: got %v", args, err)
		}
	}
}
