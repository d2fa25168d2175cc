package main

import (
	"context"
	"errors"
	"io"

	"slipway/internal/artifact"
	"slipway/internal/provider/remote"
)

// bytesSent packs the agent, programs and images of a new worker as they are packed for SSH.
func (b *bench) bytesSent(ctx context.Context) error {
	target, err := compileSpec(ctx, design{workers: 1}.spec())
	if err != nil {
		return err
	}
	set, err := nodeStore(ctx, target, target.Pools[1:])
	if err != nil {
		return err
	}
	agent, err := artifact.LocalFile(b.agent)
	if err != nil {
		return err
	}
	program, err := agent.Open(ctx)
	if err != nil {
		return err
	}
	defer program.Close()
	archive := set.Tar(ctx)
	defer archive.Close()
	var plain, sent byteCount
	if err := errors.Join(remote.CopyGzip(&sent, io.TeeReader(program, &plain)), remote.CopyZstd(&sent, io.TeeReader(archive, &plain))); err != nil {
		return err
	}
	b.record("plain size", float64(plain)/1e6)
	b.record("sent", float64(sent)/1e6)
	return nil
}

// byteCount is a writer that only counts.
type byteCount int

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}
