package compile

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"mime"
	"mime/multipart"
	"net/textproto"
	"path"
	"slices"
	"unicode"

	"slipway/internal/document"
	"slipway/internal/revision"
	"slipway/internal/spec"
)

// appendLists keeps one cloud-config's write_files or runcmd from erasing another's.
const appendLists = "list(append)+dict(no_replace,recurse_list)+str()"

// maxUserData is what fits, in base64, into one variable of a container.
const maxUserData = 90 << 10

// userData returns the pool's cloud-init input, or nil if it has no parts.
func (b *builder) userData() []byte {
	var parts []spec.UserData
	var identities []string
	for _, part := range b.node.UserData {
		file := b.fileOf(path.Join(revision.ConfigDir, "user-data", part.Name), part.Value, 0o500)
		if part.Value.Secret {
			if bytes.HasPrefix(part.Value.Data, []byte("#cloud-config")) {
				b.problems.Errorf(part.At, "a %s part from a secret would put it in user data; only %s can be secret", spec.CloudConfig, spec.ShellScript)
			}
			hook := revision.Hook{Name: "user-data/" + part.Name, Stage: revision.BeforeJoin, Run: revision.FirstBoot, Script: file.Path, Timeout: defaultHookTimeout}
			b.addHook(part.At, hook, []revision.File{file})
			// Rotating a secret must replace no node, so only its source counts.
			identities = append(identities, part.Name+part.Value.Origin)
			continue
		}
		if b.cluster.Provider.SSH != nil {
			b.problems.Errorf(part.At, "ssh hosts have booted already, so cloud-init would not read it; use hooks and files")
		}
		identities = append(identities, part.Type+file.Identity())
		b.checkPart(&part)
		parts = append(parts, part)
	}
	if identities != nil {
		b.shape["user data"] = revision.Hash(identities)
	}
	if parts == nil {
		return nil
	}
	archive := mimeArchive(parts)
	if len(archive) > maxUserData {
		b.problems.Errorf(parts[0].At, "the user data of pool %s is %d KiB, above the limit of %d KiB; move large parts to files or hooks",
			b.revision.Pool, len(archive)>>10, maxUserData>>10)
	}
	return archive
}

func (b *builder) checkPart(part *spec.UserData) {
	data := part.Value.Data
	if part.Type == "" {
		part.Type = spec.ShellScript
		if bytes.HasPrefix(data, []byte("#cloud-config")) {
			part.Type = spec.CloudConfig
		}
	}
	switch {
	case !part.Value.Known:
	case part.Type == spec.ShellScript && !bytes.HasPrefix(data, []byte("#!")):
		b.problems.Errorf(part.At, "cloud-init runs no script without a #! line; add one, or set type")
	case part.Type == spec.CloudConfig:
		for _, doc := range document.Parse(contentName(part.Value, part.At), data, b.problems) {
			doc.Decode(&fields{}, b.problems)
		}
	}
}

func mimeArchive(parts []spec.UserData) []byte {
	var archive bytes.Buffer
	writer := multipart.NewWriter(&archive)
	var bodies [][]byte
	for _, part := range parts {
		bodies = append(bodies, part.Value.Data)
	}
	// No body can hold its own digest, and the same parts give the same bytes.
	_ = writer.SetBoundary("slipway-" + revision.Hash(bodies))
	fmt.Fprintf(&archive, "Content-Type: multipart/mixed; boundary=%q\r\nMIME-Version: 1.0\r\n\r\n", writer.Boundary())
	for _, part := range parts {
		body := part.Value.Data
		header := textproto.MIMEHeader{"Content-Type": {part.Type + `; charset="utf-8"`},
			"Content-Disposition": {mime.FormatMediaType("attachment", map[string]string{"filename": part.Name})}}
		if part.Type == spec.CloudConfig {
			header.Set("Merge-Type", appendLists)
		}
		// cloud-init garbles raw bytes outside ASCII.
		if slices.ContainsFunc(body, func(c byte) bool { return c > unicode.MaxASCII }) {
			header.Set("Content-Transfer-Encoding", "base64")
			body = []byte(base64.StdEncoding.EncodeToString(body))
		}
		must(must(writer.CreatePart(header)).Write(body))
	}
	_ = writer.Close()
	return archive.Bytes()
}
