// Package userdata builds what a machine's cloud-init reads.
package userdata

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"mime"
	"mime/multipart"
	"net/textproto"
	"slices"
	"unicode"

	"slipway/internal/node/revision"
)

// Part is one script or configuration.
type Part struct {
	Name, Type string
	Body       []byte
}

func (p Part) isASCII() bool {
	return !slices.ContainsFunc(p.Body, func(c byte) bool { return c > unicode.MaxASCII })
}

const cloudConfig = "text/cloud-config"

// appendLists keeps one cloud-config's write_files or runcmd from erasing another's.
const appendLists = "list(append)+dict(no_replace,recurse_list)+str()"

// Archive joins parts as MIME. The same parts give the same bytes.
func Archive(parts []Part) []byte {
	var archive bytes.Buffer
	writer := multipart.NewWriter(&archive)
	var bodies [][]byte
	for _, part := range parts {
		bodies = append(bodies, part.Body)
	}
	_ = writer.SetBoundary("slipway-" + revision.Hash(bodies)) // No body can hold its own digest.
	fmt.Fprintf(&archive, "Content-Type: multipart/mixed; boundary=%q\r\nMIME-Version: 1.0\r\n\r\n", writer.Boundary())
	for _, part := range parts {
		header := textproto.MIMEHeader{"Content-Type": {part.Type + `; charset="utf-8"`},
			"Content-Disposition": {mime.FormatMediaType("attachment", map[string]string{"filename": part.Name})}}
		if part.Type == cloudConfig {
			header.Set("Merge-Type", appendLists)
		}
		// cloud-init garbles raw bytes outside ASCII.
		if !part.isASCII() {
			header.Set("Content-Transfer-Encoding", "base64")
			part.Body = []byte(base64.StdEncoding.EncodeToString(part.Body))
		}
		body, _ := writer.CreatePart(header) // Writing to memory cannot fail.
		_, _ = body.Write(part.Body)
	}
	_ = writer.Close()
	return archive.Bytes()
}

// Nested is an Archive as the only part of another. Karpenter writes the outer one anew, with no header but each part's type.
func Nested(parts []Part) []byte {
	boundary := "outer-" + revision.Hash(parts)
	return fmt.Appendf(nil, "Content-Type: multipart/mixed; boundary=%q\r\nMIME-Version: 1.0\r\n\r\n--%[1]s\r\n%s\r\n--%[1]s--\r\n", boundary, Archive(parts))
}

// NeedHeaders reports whether cloud-init would get some part wrong with no header but its type.
func NeedHeaders(parts []Part) bool {
	configs := slices.DeleteFunc(slices.Clone(parts), func(part Part) bool { return part.Type != cloudConfig })
	return len(configs) > 1 || slices.ContainsFunc(parts, func(part Part) bool { return !part.isASCII() })
}

// EC2Limit is the most that EC2 takes, before base64.
const EC2Limit = 16384

// ForEC2 is Archive, compressed if it would not fit otherwise.
func ForEC2(parts []Part) []byte {
	archive := Archive(parts)
	if len(archive) <= EC2Limit {
		return archive
	}
	var packed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	_, _ = zipper.Write(archive)
	_ = zipper.Close()
	return packed.Bytes()
}
