package engine

import (
	"context"
	"fmt"
	"slices"

	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
)

// Marks are kept apart from the ledger, because a revert does not undo a hook.
// Those in /run go with each reboot.
const (
	onceMarksPath = paths.DataDir + "/hooks.json"
	bootMarksPath = "/run/slipway/hooks.json"
)

type marks struct {
	Format  int                 `json:"format"`
	Digests map[string][]string `json:"digests"`
}

func marksPath(hook revision.Hook) string {
	if hook.Run == revision.EveryBoot {
		return bootMarksPath
	}
	return onceMarksPath
}

func (e *Engine) loadMarks(path string) (marks, error) {
	m := marks{Format, map[string][]string{}}
	_, err := e.load(path, &m)
	return m, err
}

func (a *activation) runHooks(ctx context.Context, stage revision.Stage) error {
	for _, hook := range a.hooks {
		if hook.Stage != stage {
			continue
		}
		a.say("running hook " + hook.Name)
		if err := a.Host.RunHook(ctx, a.revision, hook); err != nil {
			if err = fmt.Errorf("hook %s %w", hook.Name, err); !hook.WarnOnly || ctx.Err() != nil {
				return err
			}
			a.verdict.Warnings = append(a.verdict.Warnings, err.Error())
		}
		m, err := a.loadMarks(marksPath(hook))
		if err != nil {
			return err
		}
		m.Digests[hook.Name] = append(m.Digests[hook.Name], hook.Digest)
		if err := a.save(marksPath(hook), m); err != nil {
			return err
		}
	}
	return nil
}

// dueThisBoot lists the everyBoot hooks that have not run since the last boot.
func (e *Engine) dueThisBoot(r *revision.Revision) []revision.Hook {
	m, _ := e.loadMarks(bootMarksPath) // Unreadable marks only make a hook run again.
	return slices.DeleteFunc(slices.Clone(r.Hooks), func(hook revision.Hook) bool {
		return hook.Run != revision.EveryBoot || slices.Contains(m.Digests[hook.Name], hook.Digest)
	})
}

// forgetOldHooks makes a hook run again if it ever changes back.
func (e *Engine) forgetOldHooks(r *revision.Revision) error {
	for _, path := range []string{onceMarksPath, bootMarksPath} {
		m, err := e.loadMarks(path)
		if err != nil {
			return err
		}
		kept := marks{Format, map[string][]string{}}
		for _, hook := range r.Hooks {
			if marksPath(hook) == path && slices.Contains(m.Digests[hook.Name], hook.Digest) {
				kept.Digests[hook.Name] = []string{hook.Digest}
			}
		}
		if revision.Hash(kept) != revision.Hash(m) {
			if err := e.save(path, kept); err != nil {
				return err
			}
		}
	}
	return nil
}
