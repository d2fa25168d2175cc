package aws

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyABlankVolumeIsFormatted(t *testing.T) {
	// The tools are shell functions that say what they were asked.
	const tools = `mountpoint() { return "$MOUNTED"; }
blkid() { if [ "$2" = --match-tag ]; then echo 1234; else return "$PROBE"; fi; }
mount() { echo "mount after $(grep -c UUID=1234 fstab) line"; }
sync() { :; }
alias mkfs.ext4='echo mkfs'
`
	for _, c := range []struct {
		name, env, table, want string
		fails                  bool
	}{
		{name: "blank", env: "MOUNTED=1 PROBE=2", table: "/dev/root / ext4 defaults 0 1", want: "mkfs -q device\nmount after 1 line\n"},
		{name: "with data, and a line already", env: "MOUNTED=1 PROBE=0", table: "UUID=1234 etcd ext4 defaults 0 2\n", want: "mount after 1 line\n"},
		{name: "unreadable", env: "MOUNTED=1 PROBE=4", fails: true},
		{name: "mounted", env: "MOUNTED=0 PROBE=2"},
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "fstab"), []byte(c.table), 0o600))
		must(t, os.WriteFile(filepath.Join(dir, "device"), nil, 0o600))
		script := exec.CommandContext(t.Context(), "sh", "-c", tools+mountScript, "mount-etcd", "etcd", "fstab", "absent", "device")
		script.Dir, script.Env = dir, append(strings.Fields(c.env), "PATH=/usr/bin:/bin")
		if out, err := script.CombinedOutput(); string(out) != c.want || (err != nil) != c.fails {
			t.Errorf("%s: got %q, %v", c.name, out, err)
		}
	}
}
