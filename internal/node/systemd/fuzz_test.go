package systemd_test

import (
	"strings"
	"testing"

	"slipway/internal/node/systemd"
)

// Faults lie inside the file, and a file without any reads the same once written again.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"[Unit]\nWants=a.service b.service\n[Service]\nExecStart=\nExecStart=/bin/echo a \\\n# note\n  b\n[Install]\nWantedBy=multi-user.target\n",
		"Key=early\n[Servce\n; note\n[X-Own]\nA = b\\\\\n\\", "\\\n[\n=\\",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, faults := systemd.Parse("service", text)
		for _, fault := range faults {
			if fault.Line < 1 || fault.Line > strings.Count(text, "\n")+1 {
				t.Fatalf("%+v is outside the file", fault)
			}
		}
		for _, setting := range file {
			if setting.Section == "" || setting.Key == "" || strings.Contains(setting.Value, "\n") {
				t.Fatalf("%+v is no setting", setting)
			}
			if len(faults) > 0 || strings.HasSuffix(setting.Value, `\`) {
				continue // Written last on a line, a backslash would continue it.
			}
			again, faults := systemd.Parse("service", string(systemd.Format(systemd.File{setting})))
			if len(faults) > 0 || again.Value(setting.Section, setting.Key) != setting.Value {
				t.Fatalf("%+v came back as %+v, %v", setting, again, faults)
			}
		}
	})
}

func FuzzMountName(f *testing.F) {
	f.Add("mnt/shared-data")
	f.Add(".hidden/a b/ü@")
	f.Fuzz(func(t *testing.T, path string) {
		if name := systemd.MountName("/" + path); len(name) <= 255 && systemd.CheckName(name) != nil {
			t.Fatalf("/%s: %v", path, systemd.CheckName(name))
		}
	})
}
