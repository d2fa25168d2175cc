package remote

import (
	"bufio"
	"cmp"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// packetSize is the most that sshd takes in one packet.
const packetSize = 32 << 10

// CopyGzip compresses at a level that outruns a network.
func CopyGzip(w io.Writer, r io.Reader) error {
	return copyThrough(w, r, func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriterLevel(w, gzip.BestSpeed) })
}

// CopyZstd does the same in zstd.
func CopyZstd(w io.Writer, r io.Reader) error {
	return copyThrough(w, r, func(w io.Writer) (io.WriteCloser, error) {
		return zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20))
	})
}

func copyThrough(w io.Writer, r io.Reader, newCompressor func(io.Writer) (io.WriteCloser, error)) error {
	// A compressor may write a few hundred bytes at a time, and SSH would make a packet of each write.
	buffer := bufio.NewWriterSize(w, packetSize)
	compressor, err := newCompressor(buffer)
	if err != nil {
		return err
	}
	if _, err := io.Copy(compressor, r); err != nil {
		return err // The stream stays unfinished, so that it cannot pass for whole.
	}
	return cmp.Or(compressor.Close(), buffer.Flush())
}
