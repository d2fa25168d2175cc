package document

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text turns text as editors save it (a byte order mark, UTF-16, CRLF) into UTF-8 with LF line ends.
func Text(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	// The decoder puts this in the place of damaged UTF-16.
	const replacement = "\ufffd"
	wasReplaced := !bytes.Contains(data, []byte(replacement))
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 || (wasReplaced && bytes.Contains(line, []byte(replacement))) {
			return nil, fmt.Errorf("is not UTF-8, or UTF-16 with a byte order mark, at line %d; save it as UTF-8", number)
		}
		if bytes.HasPrefix(line, []byte("\ufeff")) {
			return nil, fmt.Errorf("has a byte order mark at line %d, as when files are joined; give each file by itself", number)
		}
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), nil
}
