package health

import "testing"

func TestTheCauseIsPickedOutOfALog(t *testing.T) {
	for log, want := range map[string]string{
		"Error: unknown flag: --x\nUsage:\n  more\n":                                  "unknown flag: --x",
		"flag provided but not defined: -x\nUsage:\n  etcd [flags]\n":                 "flag provided but not defined: -x",
		"invalid value \"a\" for flag -snapshot-count: parse error\nUsage:\n  etcd\n": `invalid value "a" for flag -snapshot-count: parse error`,
	} {
		if got := causeIn(log); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
