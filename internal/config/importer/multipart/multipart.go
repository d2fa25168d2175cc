// Package multipart reads MIME user data as people write it by hand. The standard
// library's reader stops at a missing blank line or last boundary, and knows no lines.
package multipart

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"regexp"
	"strings"
)

// Part is one body of an archive.
type Part struct {
	// Type is in lower case and without parameters. It and Name may be empty.
	Type, Name string
	Body       string
	// LinesBefore is how many lines of the archive come before the body.
	LinesBefore int
}

// Archive is what was read, and what was wrong with it but could be read all the same.
type Archive struct {
	Parts    []Part
	Warnings []string
}

var (
	opening = regexp.MustCompile(`(?i)^\s*(mime-version|content-type)\s*:`)
	// A header's name has a dash, which tells it from the apiVersion: or runcmd: of a body that follows at once.
	header = regexp.MustCompile(`(?i)^(content-[a-z-]+|mime-version|merge-type|x-[a-z-]+|number-attachments|launch-index)\s*:(.*)`)
)

// Is reports whether text starts like an archive.
func Is(text string) bool { return opening.MatchString(text) }

// Read returns an archive's parts, those of inner archives among them.
func Read(text string) (Archive, error) {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	r := reader{lines: lines}
	start := 0
	for start < len(lines) && strings.TrimSpace(lines[start]) == "" {
		start++
	}
	err := r.entity(start, len(lines), 0)
	return r.Archive, err
}

type reader struct {
	Archive
	lines []string
}

func (r *reader) warn(line int, text string) {
	r.Warnings = append(r.Warnings, fmt.Sprintf("line %d of it: %s", line+1, text))
}

// entity reads the headers and the body in the lines from start up to end.
func (r *reader) entity(start, end, depth int) error {
	const deepest = 8
	headers, body := r.headers(start, end)
	kind, parameters, err := mime.ParseMediaType(headers["content-type"])
	if strings.HasPrefix(strings.ToLower(headers["content-type"]), "multipart/") {
		boundary := parameters["boundary"]
		if match := bareBoundary.FindStringSubmatch(headers["content-type"]); err != nil && match != nil {
			boundary = match[1]
		}
		if boundary == "" || depth == deepest {
			return fmt.Errorf("line %d of it: Content-Type names no boundary, or archives are nested too deep", start+1)
		}
		return r.parts(body, end, "--"+boundary, depth)
	}
	text := strings.Join(r.lines[body:end], "\n")
	if strings.TrimSpace(text) == "" {
		return nil
	}
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if text, err = decode(text, headers["content-transfer-encoding"]); err != nil {
		return fmt.Errorf("line %d of it: %w", body+1, err)
	}
	if headers["merge-type"]+headers["x-merge-type"] != "" {
		r.warn(start, "Merge-Type is not carried over; Slipway appends lists and keeps earlier values")
	}
	_, disposition, _ := mime.ParseMediaType(headers["content-disposition"])
	r.Parts = append(r.Parts, Part{kind, disposition["filename"], text, body})
	return nil
}

// bareBoundary finds one such as ==A== or //, which should have been in quotes.
var bareBoundary = regexp.MustCompile(`(?i)boundary\s*=\s*"?([^\s";]+)`)

// headers returns them by their names in lower case, and the line at which the body starts.
func (r *reader) headers(start, end int) (map[string]string, int) {
	headers, last := map[string]string{}, ""
	for i := start; i < end; i++ {
		line := r.lines[i]
		switch match := header.FindStringSubmatch(line); {
		case strings.TrimSpace(line) == "":
			return headers, i + 1
		case match != nil:
			last = strings.ToLower(match[1])
			headers[last] = strings.TrimSpace(match[2])
		case strings.HasSuffix(headers[last], ";") && (line[0] == ' ' || line[0] == '\t'):
			headers[last] += " " + strings.TrimSpace(line)
		default:
			r.warn(i, "no blank line follows the MIME headers; the body is taken to start here")
			return headers, i
		}
	}
	return headers, end
}

func (r *reader) parts(start, end int, delimiter string, depth int) error {
	open, isClosed := -1, false
	for i := start; i < end; i++ {
		line := strings.TrimRight(r.lines[i], " \t")
		if line != delimiter && line != delimiter+"--" {
			if open < 0 && line != "" {
				r.warn(i, "text outside the parts is not carried over; cloud-init does not read it either")
			}
			continue
		}
		if open >= 0 {
			if err := r.entity(open, i, depth+1); err != nil {
				return err
			}
		}
		open, isClosed = i+1, line != delimiter
		if isClosed {
			open = -1
		}
	}
	switch {
	case isClosed:
		return nil
	case open < 0:
		return fmt.Errorf("line %d of it: no line is the boundary that Content-Type names; start each part with -- and that boundary", start+1)
	default:
		r.warn(open-1, "the archive is not closed by a boundary that ends in --")
		return r.entity(open, end, depth+1)
	}
}

func decode(text, encoding string) (string, error) {
	switch strings.ToLower(encoding) {
	case "base64":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		if err != nil {
			return "", errors.New("the part is not base64, though its header says so")
		}
		return string(data), nil
	case "quoted-printable":
		data, err := io.ReadAll(quotedprintable.NewReader(strings.NewReader(text)))
		if err != nil {
			return "", errors.New("the part is not quoted-printable, though its header says so")
		}
		return string(data), nil
	default:
		return text, nil
	}
}
