package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
)

func (n *node) engine() *Engine {
	return &Engine{Disk: n, Services: n, Host: n, Judge: n, Progress: func(int64, string) {}}
}

func (n *node) ledger() *Ledger {
	ledger, err := n.engine().Ledger()
	if err != nil {
		panic(err)
	}
	return ledger
}

var errCrashed = errors.New("the agent crashed")

// attempt is one life of the agent's process.
func (n *node) attempt(work func(*Engine) error) (err error) {
	defer func() {
		switch cause := recover(); cause {
		case nil:
		case powerCut:
			n.powerCycle()
			err = errCrashed
		case processCrash:
			err = errCrashed
		default:
			panic(cause)
		}
	}()
	if err = work(n.engine()); n.rebootAsked {
		n.powerCycle()
	}
	return err
}

// begin gives the node its next order, and does nothing about a crash.
func (n *node) begin(r *revision.Revision) error {
	order := protocol.Order{Sequence: n.ledger().Report.Sequence + 1, Revision: r.ID, Limit: protocol.NoLimit()}
	return n.attempt(func(e *Engine) error { return e.Apply(context.Background(), order, r) })
}

// serve starts the agent as systemd does, again and again until it has no work left.
func (n *node) serve() (err error) {
	for range 8 {
		err = n.attempt(func(e *Engine) error {
			if err := e.RestoreFiles(); err != nil {
				return err
			}
			if err := e.Resume(context.Background()); err != nil {
				return err
			}
			_, err := e.Boot(context.Background())
			return err
		})
		if err == nil {
			return nil
		}
	}
	return fmt.Errorf("the agent never came to rest: %w", err)
}

// apply takes an order to its end, whatever happens on the way.
func (n *node) apply(r *revision.Revision) error {
	if n.begin(r) == nil {
		return nil
	}
	return n.serve()
}

// option adds something to a Revision.
type option func(*revision.Revision)

// build returns a Revision with what every node has, and the options.
func build(options ...option) *revision.Revision {
	r := &revision.Revision{Pool: "workers"}
	for _, add := range append([]option{unit(systemd.ContainerdUnit, revision.On, "v1"), unit(systemd.KubeletUnit, revision.On, "v1")}, options...) {
		add(r)
	}
	if r.Sysctls != nil {
		var settings string
		for _, key := range slices.Sorted(maps.Keys(r.Sysctls)) {
			settings += key + "=" + r.Sysctls[key] + "\n"
		}
		file(sysctlFile, settings)(r)
	}
	r.Seal()
	return r
}

func declare(f revision.File) option {
	return func(r *revision.Revision) { r.Files = append(r.Files, f) }
}

func file(path, content string, readers ...string) option {
	return declare(revision.File{Path: path, Content: []byte(content), Mode: 0o644, Restart: readers, Reboot: path == bootFile})
}

func section(path, lines string) option {
	return declare(revision.File{Path: path, Content: []byte(lines), Mode: 0o644, Section: true})
}

// config is the file that a unit or a component reads at its start.
func config(name, content string) option { return file(configPath(name), content, name) }

func state(name string, state revision.UnitState) option {
	return func(r *revision.Revision) { r.Units = append(r.Units, revision.Unit{Name: name, State: state}) }
}

func unit(name string, wanted revision.UnitState, content string) option {
	return func(r *revision.Revision) {
		file(unitPath(name), content, name)(r)
		state(name, wanted)(r)
	}
}

func component(name, content string) option {
	return func(r *revision.Revision) {
		r.Components = append(r.Components, revision.Component{Name: name})
		config(name, content)(r)
	}
}

func sysctl(key, value string) option {
	return func(r *revision.Revision) {
		if r.Sysctls == nil {
			r.Sysctls = map[string]string{}
		}
		r.Sysctls[key] = value
	}
}

func hook(name string, stage revision.Stage, run revision.Run, script string) option {
	return func(r *revision.Revision) {
		r.Hooks = append(r.Hooks, revision.Hook{Name: name, Stage: stage, Run: run, Script: script, Digest: script})
	}
}
