package document_test

import (
	"encoding/binary"
	"testing"
	"unicode/utf16"

	"slipway/internal/config/problem/problemtest"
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
		"BOM":      "\ufeff" + plain,
		"CRLF":     windows,
		"CR":       "name: |\r  é😀\r  b\r",
		"UTF-16LE": inUTF16(binary.LittleEndian, "\ufeff"+windows),
		"UTF-16BE": inUTF16(binary.BigEndian, "\ufeff"+plain),
	} {
		t.Run(name, func(t *testing.T) { expectSample(t, text, sample{Name: "é😀\nb\n"}) })
	}
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"count: 1\nname: caf\xe9\n":               "a.yaml: is not UTF-8, or UTF-16 with a byte order mark, at line 2; save it as UTF-8",
		"\xff\xfen\x00a":                          "a.yaml: is not UTF-8, or UTF-16 with a byte order mark, at line 1; save it as UTF-8",
		inUTF16(binary.LittleEndian, "name: a\n"): "a.yaml: is not UTF-8, or UTF-16 with a byte order mark, at line 1; save it as UTF-8",
		"\ufeffcount: 1\n\ufeffname: a\n":         "a.yaml: has a byte order mark at line 2, as when files are joined; give each file by itself",
	} {
		_, problems := decode(text)
		problemtest.Expect(t, problems, want)
	}
}
