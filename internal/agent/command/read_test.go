package command

import (
	"strings"
	"testing"
)

func TestAReaderRunsOnlyWhatReads(t *testing.T) {
	const start = `'sh' '-c' 'test -x "$0" || exit 99; exec "$0" agent "$@"' '/usr/local/bin/slipway' `
	for line, want := range map[string]string{
		start + "'observe'":                       "observe",
		start + "'core-addons' '1.34.3'":          "core-addons 1.34.3",
		"'/usr/local/bin/slipway' 'relay' 'a:22'": "relay a:22",
		start + "'core-addons' '../../../tmp'":    "",
		start + "'credential'":                    "",
		start + "'snapshot'":                      "",
		start + "'submit'":                        "",
		start:                                     "",
		"'cat' '/etc/kubernetes/pki/ca.key'":      "",
		"observe":                                 "",
		"":                                        "",
	} {
		if args, err := readingArgs(line); strings.Join(args, " ") != want || (err == nil) != (want != "") {
			t.Errorf("%s gives %q, %v", line, args, err)
		}
	}
}
