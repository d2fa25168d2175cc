package document_test

import (
	"bytes"
	"encoding/binary"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"slipway/internal/document"
	"slipway/internal/problem/problemtest"
)

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFilesAreReadAsEditorsSaveThem(t *testing.T) {
	const plain, windows = "name: |\n  é😀\n  b\n", "name: |\r\n  é😀\r\n  b\r\n"
	for name, text := range map[string]string{
		"BOM":                 "\ufeff" + plain,
		"CRLF":                windows,
		"CR":                  "name: |\r  é😀\r  b\r",
		"joined with cat":     "\ufeff# first\n\ufeff" + plain,
		"UTF-16LE":            inUTF16(binary.LittleEndian, "\ufeff"+windows),
		"UTF-16BE":            inUTF16(binary.BigEndian, "\ufeff"+plain),
		"UTF-16 with no mark": inUTF16(binary.LittleEndian, plain),
	} {
		t.Run(name, func(t *testing.T) { expectSample(t, text, sample{Name: "é😀\nb\n"}) })
	}
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"count: 1\nname: caf\xe9\n": "a.yaml: is not UTF-8 or UTF-16 text at line 2; save it as UTF-8",
		"\xff\xfen\x00a":            "a.yaml: is damaged UTF-16; save it as UTF-8",
	} {
		_, problems := decode(text)
		problemtest.Expect(t, problems, want)
	}
}

func FuzzTextIsCleanOrRefused(f *testing.F) {
	f.Add([]byte("\ufeffa: 1\r\n"))
	f.Add([]byte(inUTF16(binary.BigEndian, "a: 😀")))
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, err := document.Text(data); err == nil && (!utf8.Valid(text) || bytes.Contains(text, []byte{0})) {
			t.Errorf("%q became %q", data, text)
		}
	})
}
