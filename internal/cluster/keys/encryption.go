package keys

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"slipway/internal/cluster/client"
	"slipway/internal/cluster/live"
	"slipway/internal/config"
	"slipway/internal/node/encryption"
	"slipway/internal/node/revision"
)

// usageAsker puts a question about encryption to one control-plane node.
type usageAsker func(live.Node, encryption.Question) (encryption.Usage, error)

// CompareEncryption notes whether the target's config could read what etcd holds.
func CompareEncryption(ctx context.Context, c *client.Client, cluster *live.Cluster, target *config.Target) {
	pool := target.Pool(revision.ControlPlanePool)
	if pool == nil {
		return
	}
	ask := func(n live.Node, question encryption.Question) (encryption.Usage, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("it does not answer"))
		defer cancel()
		return c.Agent(n.Machine).EncryptionUsage(ctx, withGroups(question))
	}
	cluster.EncryptionRefusals, cluster.EncryptionUnchecked = encryptionRefusals(cluster.Nodes.ControlPlane(), pool.Revision, ask)
}

// encryptionRefusals asks the members only if the config changes. Its error says what could not be found out.
func encryptionRefusals(members live.Nodes, goal *revision.Revision, ask usageAsker) ([]string, error) {
	source, err := encryption.SourceOf(goal)
	if err != nil {
		return nil, err
	}
	source = source.OfUser()
	changes := func(n live.Node) bool {
		inForce, err := encryption.SourceOf(n.Seen.Revision)
		return err != nil || !inForce.OfUser().Same(source)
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
		if err != nil {
			unchecked = fmt.Errorf("%s: %w", n.Name, err)
			continue
		}
		usage = usage.Decrypted()
		configs, stored = append(configs, usage.Config), append(stored, usage.Stored...)
		question.Scan = false
	}
	if configs == nil {
		return []string{fmt.Sprintf("cannot change while no member can say which keys are in use (%v); "+
			"mend that first, with the config as it was", unchecked)}, nil
	}
	return encryption.Refusals(configs, stored, next), unchecked
}
