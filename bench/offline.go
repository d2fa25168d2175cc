package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"slipway/internal/config"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/sys/process"
)

const mebibyte = 1 << 20

func (b *bench) binarySize(context.Context) error {
	info, err := os.Stat(b.agent)
	if err == nil {
		b.record("binary", float64(info.Size())/1e6)
	}
	return err
}

func (b *bench) validate(ctx context.Context) error {
	seconds, _, err := average(func() error {
		_, err := process.Output(ctx, b.slipway, "validate", "-f", "examples/quickstart.yaml")
		return err
	})
	if err == nil {
		b.record("validate", seconds)
	}
	return err
}

// specSizes works in this process, since a program's start would flatter the ratio.
func (b *bench) specSizes(ctx context.Context) error {
	for _, pools := range []int{20, 200} {
		text := largeSpec(pools)
		seconds, memory, err := average(func() error {
			_, err := compileSpec(ctx, text)
			return err
		})
		if err != nil {
			return err
		}
		b.record(fmt.Sprintf("%d pools' time", pools), seconds)
		b.record(fmt.Sprintf("%d pools' memory", pools), memory)
	}
	return nil
}

// largeSpec gives each pool ten units of its own. The number of nodes plays no part in compiling.
func largeSpec(pools int) string {
	var text strings.Builder
	text.WriteString("apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: large}\nspec:\n  pools:\n")
	for pool := range pools {
		fmt.Fprintf(&text, "    - name: pool-%d\n      count: 0\n      node:\n        units:\n", pool)
		for unit := range 10 {
			fmt.Fprintf(&text, "          - name: unit-%d-%d.service\n            content: %q\n", pool, unit, sleeper(pool*10+unit))
		}
	}
	return text.String()
}

// sleeper is a service that differs by its version.
func sleeper(version int) string {
	return fmt.Sprintf("[Service]\nEnvironment=VERSION=%d\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n", version)
}

// compileSpec does what `slipway validate` does.
func compileSpec(ctx context.Context, text string) (*config.Target, error) {
	var problems problem.List
	input := spec.Load([]string{"-"}, strings.NewReader(text), &problems)
	if input == nil {
		return nil, problems.Err()
	}
	return config.Offline(ctx, input, &problems)
}

// average repeats short work, and returns the time and the MiB that one round takes.
func average(work func() error) (seconds, memory float64, err error) {
	runtime.GC()
	rounds, before, began := 0.0, allocated(), time.Now()
	for ; time.Since(began) < 2*time.Second; rounds++ {
		if err := work(); err != nil {
			return 0, 0, err
		}
	}
	return time.Since(began).Seconds() / rounds, (allocated() - before) / rounds, nil
}

// allocated returns the MiB that this process has asked for so far.
func allocated() float64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.TotalAlloc) / mebibyte
}
