package remote

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestAConnectionEndsOnlyOnceNothingArrives(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const writes, pause = 10, longestSilence - time.Second
		near, far := net.Pipe()
		go func() {
			for range writes {
				time.Sleep(pause)
				_, _ = far.Write([]byte{0})
			}
		}()
		began := time.Now()
		got, err := io.ReadAll(closeWhenSilent(near))
		if lasted := time.Since(began); len(got) != writes || err == nil || lasted != writes*pause+longestSilence {
			t.Errorf("read %d bytes in %s: %v", len(got), lasted, err)
		}
	})
}
