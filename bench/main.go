// Bench measures Slipway against its targets and against plain kubeadm. Run it
// with `make bench`; docs/speed.md says what each row times.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"k8s.io/klog/v2"
)

// bench is one sitting: where things are, which rows are wanted, and the figures so far.
type bench struct {
	slipway, agent, bundle, binaries, logs string
	rows                                   []row
	figures                                figures
	run                                    int
}

// trial is work that yields the figures of some rows.
type trial struct {
	name   string
	serves []string
	do     func(*bench, context.Context) error
}

var trials = []trial{
	{"the binary", []string{"size"}, (*bench).binarySize},
	{"what is sent", []string{"sent"}, (*bench).bytesSent},
	{"validate", []string{"validate"}, (*bench).validate},
	{"large specs", []string{"spec"}, (*bench).specSizes},
	{"large plans", []string{"fleet"}, (*bench).largePlans},
	{"large rollouts", []string{"rollout"}, (*bench).rollouts},
	{"Slipway's cluster", []string{"create", "flag", "revert", "checks", "change", "plan", "status", "idle"}, (*bench).slipwayCluster},
	{"a flag, again and again", []string{"repeat"}, (*bench).repeatedFlag},
	{"ssh hosts", []string{"ssh"}, (*bench).sshHosts},
	{"a rotation", []string{"rotate"}, (*bench).rotation},
	{"every command", []string{"commands"}, (*bench).everyCommand},
	{"backups", []string{"backup"}, (*bench).backups},
	{"kubeadm's cluster", []string{"create", "flag", "revert"}, (*bench).kubeadmCluster},
}

func main() {
	log.SetFlags(log.Ltime)
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	if err := sit(); err != nil {
		log.Fatal(err)
	}
}

func sit() (err error) {
	b := &bench{figures: figures{}}
	runs := flag.Int("runs", 3, "how often each row is measured")
	names := flag.String("rows", "", "the rows to measure, with commas between them (default all)")
	flag.StringVar(&b.slipway, "slipway", "bin/slipway", "the program to measure")
	flag.StringVar(&b.agent, "agent", "bin/slipway-linux-"+runtime.GOARCH, "its agent")
	flag.StringVar(&b.bundle, "bundle", "out/bundle", "the bundle that both clusters are made from")
	flag.StringVar(&b.binaries, "binaries", "out/binaries/1.34", "a directory with etcd and kube-apiserver")
	flag.StringVar(&b.logs, "logs", "out/bench", "where each run's timeline and journals go")
	flag.Parse()
	if b.rows, err = pick(*names); err != nil {
		return err
	}
	if *runs < 1 {
		return errors.New("the number of runs must be 1 or more")
	}
	for _, path := range []*string{&b.slipway, &b.agent, &b.bundle, &b.binaries, &b.logs} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	if err := errors.Join(os.MkdirAll(b.logs, 0o755), os.Setenv("SLIPWAY_BUNDLE", b.bundle), os.Unsetenv("SLIPWAY_AGENT")); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// What was measured before a failure is still worth printing.
	defer func() { b.figures.print(os.Stdout, b.rows) }()
	for b.run = 1; b.run <= *runs; b.run++ {
		for _, t := range trials {
			if !b.wants(t.serves...) {
				continue
			}
			log.Printf("run %d of %d: %s", b.run, *runs, t.name)
			if err := t.do(b, ctx); err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
		}
	}
	return nil
}

func (b *bench) wants(names ...string) bool {
	return slices.ContainsFunc(b.rows, func(r row) bool { return slices.Contains(names, r.name) })
}

func (b *bench) record(figure string, value float64) {
	log.Printf("  %s: %s", figure, format(value))
	b.figures[figure] = append(b.figures[figure], value)
}

func (b *bench) logPath(name string) string {
	return filepath.Join(b.logs, fmt.Sprintf("%d-%s.log", b.run, name))
}
