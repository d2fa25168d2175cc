package compile_test

import (
	"bytes"
	"encoding/base64"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"strings"
	"testing"

	"slipway/internal/config/compile/compiletest"
)

type part struct {
	Name, Type, Body string
	Appends          bool
}

func parseUserData(t *testing.T, data []byte) []part {
	t.Helper()
	message, err := mail.ReadMessage(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	_, parameters, _ := mime.ParseMediaType(message.Header.Get("Content-Type"))
	reader := multipart.NewReader(message.Body, parameters["boundary"])
	var parts []part
	for next, err := reader.NextPart(); err == nil; next, err = reader.NextPart() {
		var body io.Reader = next
		if next.Header.Get("Content-Transfer-Encoding") == "base64" {
			body = base64.NewDecoder(base64.StdEncoding, next)
		}
		text, _ := io.ReadAll(body)
		kind, _, _ := mime.ParseMediaType(next.Header.Get("Content-Type"))
		parts = append(parts, part{next.FileName(), kind, string(text), strings.Contains(next.Header.Get("Merge-Type"), "list(append)")})
	}
	return parts
}

func TestUserDataPartsReadBackVerbatim(t *testing.T) {
	desired := compiletest.Compile(t, `node:
    userData:
      - {name: a.cfg, content: "#cloud-config\nruncmd: [a]\n"}
      - {name: b.cfg, type: text/cloud-config, content: "runcmd: [é]"}
      - {name: c.sh, content: "#!/bin/sh\n--slipway-\necho \"$A\" 5%\n"}`)
	expect(t, parseUserData(t, desired.Pools[0].UserData), []part{
		{"a.cfg", "text/cloud-config", "#cloud-config\nruncmd: [a]\n", true},
		{"b.cfg", "text/cloud-config", "runcmd: [é]", true},
		{"c.sh", "text/x-shellscript", "#!/bin/sh\n--slipway-\necho \"$A\" 5%\n", false},
	})
}

func TestASecretScriptRunsAtFirstBootAndIsNoPart(t *testing.T) {
	t.Setenv("SCRIPT", "#!/bin/sh\necho MARKER")
	pool := compiletest.Compile(t, "node: {userData: [{name: a.sh, content: '#!/bin/true'}, {name: b.sh, from: {env: SCRIPT}}]}").Pools[0]
	expect(t, parseUserData(t, pool.UserData), []part{{"a.sh", "text/x-shellscript", "#!/bin/true", false}})
	hook := pool.Revision.Hooks[0]
	expect(t, hook.Run, "firstBoot")
	expect(t, string(fileAt(t, pool.Revision, hook.Script).Content), "#!/bin/sh\necho MARKER")
}

func TestUserDataThatWouldNotRunIsRefused(t *testing.T) {
	t.Setenv("CONFIG", "#cloud-config\npassword: MARKER")
	expectReports(t, []report{
		{"no #! line", "node: {userData: [{name: a, content: ls}]}", "c.yaml:5:21: spec.node.userData[0]: cloud-init runs no script without a #! line; add one, or set type"},
		{"malformed", "node: {userData: [{name: a, from: {file: a.cfg}}]}\n-- a.cfg --\n#cloud-config\nruncmd: []\nruncmd: []", "a.cfg:3:1: runcmd: duplicate key; it is already set at line 2"},
		{"secret cloud-config with no type", "node: {userData: [{name: a, from: {env: CONFIG}}]}", "c.yaml:5:21: spec.node.userData[0]: a text/cloud-config part from a secret would put it in user data; only text/x-shellscript can be secret"},
		{"on ssh", "node: {userData: [{name: a, content: '#!/bin/sh'}]}\n  provider: {ssh: }\n  controlPlane: {hosts: [a]}", "c.yaml:5:21: spec.node.userData[0]: ssh hosts have booted already, so cloud-init would not read it; use hooks and files"},
		{"too large", "node: {userData: [{name: a, content: '#!" + strings.Repeat("x", 100<<10) + "'}]}", "c.yaml:4:1: spec.controlPlane: the user data of pool control-plane is 102649 bytes, above the limit of 92160; its parts are a (102402); move large ones to files or hooks"},
	})
}
