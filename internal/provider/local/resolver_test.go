package local

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"slipway/internal/provider"
)

func TestNodesGetTheServersThatTheyCanReach(t *testing.T) {
	stub, upstream := filepath.Join(t.TempDir(), "stub"), filepath.Join(t.TempDir(), "real")
	defer func(old []string) { resolverFiles = old }(resolverFiles)
	resolverFiles = []string{stub, upstream}
	for text, want := range map[string]string{
		"nameserver 10.1.1.1\nnameserver fe80::1\nsearch corp.example lan\n": "nameserver 10.1.1.1\nsearch corp.example lan\n",
		"nameserver 10.1.1.1\nsearch .\n":                                    "nameserver 10.1.1.1\n",
		"nameserver fe80::1\n":                                               "nameserver 10.213.4.1\nwarned",
	} {
		write(t, stub, "nameserver 127.0.0.53\n")
		write(t, upstream, text)
		warned := ""
		p := &Provider{memory: memory{Subnet: "10.213.4.0/24"}, cluster: provider.Cluster{Warn: func(string) { warned = "warned" }}}
		if got := p.resolver().String(); got+warned != want {
			t.Errorf("%q gives %q, not %q", text, got+warned, want)
		}
	}
}

func TestAStartRenewsTheServersButForAUsersOwn(t *testing.T) {
	file := filepath.Join(t.TempDir(), "resolv.conf")
	renew := func(text, want string) {
		t.Helper()
		command := exec.CommandContext(t.Context(), "sh", "-c", renewScript, "renew", text, file)
		command.Env = append(os.Environ(), "SLIPWAY_NAMESERVERS=10.0.0.1")
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatal(err, string(output))
		}
		if got, _ := os.ReadFile(file); string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	write(t, file, "nameserver 10.0.0.1\n")
	renew("nameserver 10.0.0.2\n", "nameserver 10.0.0.2\n")
	renew("nameserver 10.0.0.3\n", "nameserver 10.0.0.3\n")
	write(t, file, "nameserver 10.9.9.9\n")
	renew("nameserver 10.0.0.4\n", "nameserver 10.9.9.9\n")
}

func TestFewInotifyInstancesAreNamed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "limit")
	for limit, isEnough := range map[string]bool{"128\n": false, "512\n": true} {
		write(t, file, limit)
		if err := checkInotify(file); (err == nil) != isEnough {
			t.Errorf("%q: %v", limit, err)
		}
	}
}

func write(t *testing.T, file, text string) {
	t.Helper()
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}
