package transfer

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestATransferTellsItsTimeLeftAndItsStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 4 << 20
		var told []string
		dropped := errors.New("the connection dropped")
		err := Watch(bytes.NewReader(make([]byte, size)), size, func(message string) { told = append(told, message) }, func(r io.Reader) error {
			for _, pause := range []time.Duration{6 * time.Second, 15 * time.Second} {
				if _, err := io.CopyN(io.Discard, r, 1<<20); err != nil {
					return err
				}
				time.Sleep(pause)
			}
			return dropped
		})
		want := []string{"1.0 MiB of 4.0 MiB, about 15s left", "2.0 MiB of 4.0 MiB, about 10s left",
			"2.0 MiB of 4.0 MiB, and nothing for 5s", "2.0 MiB of 4.0 MiB, and nothing for 10s"}
		if !errors.Is(err, dropped) || !slices.Equal(told, want) {
			t.Errorf("got %q: %v", told, err)
		}
	})
}
