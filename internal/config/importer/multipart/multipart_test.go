package multipart

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	head = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"B\"\n"
	yaml = "Content-Type: Text/Cloud-Config; charset=utf-8\n"
	body = "runcmd:\n  - ls\n\nfinal_message: done\n"
)

var archives = []struct{ name, text, warning string }{
	{"clean", head + "\n--B\n" + yaml + "\n" + body + "\n--B--\n", ""},
	{"CRLF", strings.ReplaceAll(head+"\n--B \n"+yaml+"\n"+body+"\n--B--\n", "\n", "\r\n"), ""},
	{"folded, and a bare boundary", "\ncontent-type: multipart/mixed;\n boundary=//\n\n--//\n" + yaml + "\n" + body + "--//--", ""},
	{"nested", head + "\n--B\nContent-Type: multipart/mixed; boundary=C\n\n--C\n" + yaml + "\n" + body + "--C--\n--B--", ""},
	{"base64", head + "\n--B\n" + yaml + "Content-Transfer-Encoding: BASE64\n\ncnVuY21kOgogIC0gbHMKCmZp\nbmFsX21lc3NhZ2U6IGRvbmUK\n--B--", ""},
	{"a single part", yaml + "\n" + body, ""},
	{"no blank line at the top", head + "--B\n" + yaml + "\n" + body + "--B--\n", "line 3 of it: no blank line follows the MIME headers; the body is taken to start here"},
	{"no blank line in a part", head + "\n--B\n" + yaml + body + "--B--\n", "line 6 of it: no blank line follows the MIME headers; the body is taken to start here"},
	{"not closed", head + "\n--B\n" + yaml + "\n" + body + "--B\n", "line 11 of it: the archive is not closed by a boundary that ends in --"},
	{"text after the end", head + "\n--B\n" + yaml + "\n" + body + "--B--\nreboot\n", "line 12 of it: text outside the parts is not carried over; cloud-init does not read it either"},
}

func TestBodiesStayIntact(t *testing.T) {
	for _, test := range archives {
		archive, err := Read(test.text)
		if err != nil || len(archive.Parts) != 1 || !Is(test.text) {
			t.Errorf("%s: %+v, %v", test.name, archive, err)
			continue
		}
		got := []string{archive.Parts[0].Type, archive.Parts[0].Body, strings.Join(archive.Warnings, "\n")}
		if diff := cmp.Diff([]string{"text/cloud-config", body, test.warning}, got); diff != "" {
			t.Errorf("%s: %s", test.name, diff)
		}
	}
}

func TestWhatCannotBeReadIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"Content-Type: multipart/mixed\n\n--B\n":          "line 1 of it: Content-Type names no boundary, or archives are nested too deep",
		yaml + "Content-Transfer-Encoding: base64\n\n*\n": "line 4 of it: the part is not base64, though its header says so",
	} {
		if _, err := Read(text); fmt.Sprint(err) != want {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

// A body that needs no decoding is the archive's own lines, from where the part says.
func FuzzRead(f *testing.F) {
	for _, test := range archives {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		archive, err := Read(text)
		if err != nil || strings.Contains(strings.ToLower(text), "content-transfer-encoding") {
			return
		}
		lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
		for _, part := range archive.Parts {
			if !strings.HasPrefix(strings.Join(lines[part.LinesBefore:], "\n")+"\n", part.Body) {
				t.Fatalf("%q is not what follows line %d", part.Body, part.LinesBefore)
			}
		}
	})
}
