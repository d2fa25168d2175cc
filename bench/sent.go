package main

import (
	"bytes"
	"context"
	"io"
	"runtime"

	"slipway/internal/artifact"
	"slipway/internal/cluster/supply"
	"slipway/internal/node/paths"
	"slipway/internal/provider/remote"
)

// bytesSent packs the agent, programs and images of a new worker as they are packed for SSH.
func (b *bench) bytesSent(ctx context.Context) error {
	target, err := compileSpec(ctx, design{workers: 1}.spec())
	if err != nil {
		return err
	}
	files, err := supply.New(target, func(string) {})
	if err != nil {
		return err
	}
	set, err := files.Gather(ctx, target.Needs(target.Pool("workers").Revision, runtime.GOARCH, nil))
	if err != nil {
		return err
	}
	agent, err := artifact.LocalFile(b.slipway)
	if err != nil {
		return err
	}
	set[paths.AgentBinaryPath(agent.SHA256)] = agent
	archive := set.Tar(ctx)
	defer archive.Close()
	var plain, sent bytes.Buffer
	if err := remote.CopyCompressed(&sent, io.TeeReader(archive, &plain)); err != nil {
		return err
	}
	b.record("plain size", float64(plain.Len())/1e6)
	b.record("sent", float64(sent.Len())/1e6)
	return nil
}
