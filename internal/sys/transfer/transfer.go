// Package transfer tells how far a transfer has come.
package transfer

import (
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"slipway/internal/sys/text"
)

const interval = 5 * time.Second

type counter struct {
	io.Reader
	bytes atomic.Int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}

// Watch runs send on a reader of about size bytes. Meanwhile it tells how much has been read, and the time left.
func Watch(r io.Reader, size int64, tell func(string), send func(io.Reader) error) error {
	read, began, result := &counter{Reader: r}, time.Now(), make(chan error)
	go func() { result <- send(read) }()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for before, movedAt := int64(0), began; ; {
		select {
		case err := <-result:
			return err
		case <-ticker.C:
		}
		done := min(read.bytes.Load(), size)
		amount := text.Bytes(done) + " of " + text.Bytes(size)
		if done == before {
			tell(fmt.Sprintf("%s, and nothing for %s", amount, time.Since(movedAt).Round(time.Second)))
			continue
		}
		before, movedAt = done, time.Now()
		left := time.Duration(float64(time.Since(began)) * float64(size-done) / float64(done))
		tell(fmt.Sprintf("%s, about %s left", amount, left.Round(time.Second)))
	}
}
