package health

import (
	"strings"
	"testing"
)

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

func TestAnOrdinaryStartIsNoServerError(t *testing.T) {
	const starting = "[+]ping ok\n[-]poststarthook/rbac/bootstrap-roles failed: reason withheld\n[-]informer-sync failed: reason withheld\n"
	if err := notReady("500 Internal Server Error", starting+"readyz check failed\n"); err.Error() != "it is still starting, at rbac/bootstrap-roles" {
		t.Errorf("got %v", err)
	}
	for body, want := range map[string]string{starting + "[-]etcd failed: reason withheld\n": "etcd failed", "no such route": "no such route"} {
		if got := notReady("500 Internal Server Error", body).Error(); !strings.HasPrefix(got, "500") || !strings.Contains(got, want) {
			t.Errorf("got %s", got)
		}
	}
}
