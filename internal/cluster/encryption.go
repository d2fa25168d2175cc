package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/encryption"
	"slipway/internal/node/revision"
)

// usageAsker puts a question about encryption to one control-plane node.
type usageAsker func(*node, encryption.Question) (encryption.Usage, error)

// checkEncryption refuses a config under which stored objects could not be read.
func (p planner) checkEncryption(ctx context.Context) error {
	pool := p.target.Pool(revision.ControlPlanePool)
	if pool == nil {
		return nil
	}
	ask := func(n *node, question encryption.Question) (usage encryption.Usage, err error) {
		ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("it does not answer"))
		defer cancel()
		err = p.ask(ctx, n.Machine, question, &usage, "encryption-usage")
		return usage, err
	}
	refusals, unchecked := encryptionRefusals(p.observed.controlPlane(), pool.Revision, ask)
	if unchecked != nil {
		p.warn("the encryption config changes, and whether it drops a key that is in use was not fully checked: %v; "+
			"keep every key until all objects are rewritten", unchecked)
	}
	var problems problem.List
	for _, refusal := range refusals {
		problems.Errorf(encryptionPlace(&p.target.Spec.ControlPlane.APIServer), "%s", refusal)
	}
	return problems.Err()
}

// encryptionRefusals asks the members only if the config changes. Its error says what could not be found out.
func encryptionRefusals(members []*node, goal *revision.Revision, ask usageAsker) ([]string, error) {
	source, err := encryption.SourceOf(goal)
	if err != nil {
		return nil, err
	}
	changes := func(n *node) bool {
		inForce, err := encryption.SourceOf(n.seen.Revision)
		return err != nil || !inForce.Same(source)
	}
	if !slices.ContainsFunc(members, changes) {
		return nil, nil
	}
	question := encryption.Question{Salt: rand.Text(), Scan: true}
	var next encryption.Config
	if source.Path != "" {
		if len(source.File.Content) == 0 {
			return nil, errors.New("only the nodes can read the new file")
		}
		if next, err = encryption.Parse(source.File.Content, question.Salt); err != nil {
			return nil, err
		}
	}
	var configs []encryption.Config
	var stored []encryption.Stored
	var unchecked error
	for _, n := range members {
		usage, err := ask(n, question)
		switch {
		case err == nil:
			configs, stored = append(configs, usage.Config), append(stored, usage.Stored...)
			question.Scan = false
		case strings.Contains(err.Error(), "unknown command"):
			unchecked = fmt.Errorf("the agent of %s is too old to tell", n.Name)
		default:
			unchecked = fmt.Errorf("%s: %w", n.Name, err)
		}
	}
	return encryption.Refusals(configs, stored, next), unchecked
}

func encryptionPlace(apiServer *spec.Component) problem.Place {
	for _, file := range apiServer.Files {
		if file.Flag == encryption.Flag {
			return file.At
		}
	}
	if apiServer.Args[encryption.Flag] != nil {
		return apiServer.At.Field("args").Field(encryption.Flag)
	}
	return apiServer.At
}
