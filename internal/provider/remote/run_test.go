package remote

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestQuotedArgumentsReachTheCommandIntact(t *testing.T) {
	args := []string{"", "two words", "it's", `"quoted"`, "$HOME", "$(echo x)", "`echo x`", `back\slash`, "*", "~", "a;b", "two\nlines", "''"}
	out, err := exec.CommandContext(t.Context(), "sh", "-c", Quote(append([]string{"printf", "%s|"}, args...))).Output()
	if got := strings.Split(strings.TrimSuffix(string(out), "|"), "|"); err != nil || !slices.Equal(got, args) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestGzipReadsACompressedInputOnlyIfItWasWhole(t *testing.T) {
	text := strings.Repeat("a line of a program\n", 100_000)
	for _, trouble := range []error{nil, errors.New("the bundle is damaged")} {
		var sent bytes.Buffer
		if err := CopyGzip(&sent, io.MultiReader(strings.NewReader(text), iotest.ErrReader(cmp.Or(trouble, io.EOF)))); !errors.Is(err, trouble) {
			t.Errorf("got %v, want %v", err, trouble)
		}
		gzip := exec.CommandContext(t.Context(), "gzip", "-dc")
		gzip.Stdin = &sent
		got, err := gzip.Output()
		if isWhole := err == nil && string(got) == text; isWhole != (trouble == nil) || (err == nil) != isWhole {
			t.Errorf("with %v, gzip read %d of %d bytes: %v", trouble, len(got), len(text), err)
		}
	}
}

// writeCounter counts calls and bytes.
type writeCounter struct{ writes, bytes int }

func (c *writeCounter) Write(p []byte) (int, error) {
	c.writes, c.bytes = c.writes+1, c.bytes+len(p)
	return len(p), nil
}

func TestACompressedInputGoesInFullPackets(t *testing.T) {
	var text strings.Builder
	for i := range 200_000 {
		fmt.Fprintln(&text, i*i)
	}
	var sent writeCounter
	if err := CopyGzip(&sent, strings.NewReader(text.String())); err != nil || sent.writes > sent.bytes/packetSize+1 {
		t.Errorf("%d bytes took %d writes: %v", sent.bytes, sent.writes, err)
	}
}
