package cluster

import (
	"context"
	"encoding/json"

	"slipway/internal/cluster/client"
	"slipway/internal/config/spec"
	"slipway/internal/state"
)

// Summary is what the state alone says of a cluster.
type Summary struct {
	Name       string `json:"name"`
	Provider   string `json:"provider"`
	Kubernetes string `json:"kubernetes"`
	Nodes      int    `json:"nodes"`
}

// List sums up the clusters whose state is at a location, or at the default one.
func List(ctx context.Context, location string, reporter client.Reporter) (summaries []Summary, err error) {
	root, err := state.OpenRoot(ctx, location, "")
	if err != nil {
		return nil, err
	}
	stores, err := root.List()
	summaries = []Summary{}
	for _, store := range stores {
		var applied spec.ClusterSpec
		record, err := store.Load()
		if err == nil {
			err = json.Unmarshal(record.Spec, &applied)
		}
		if err != nil {
			reporter.Warn(err.Error())
			continue
		}
		summary := Summary{Name: record.Name, Provider: applied.Provider.Name(), Kubernetes: record.Kubernetes.String()}
		for _, pool := range applied.AllPools() {
			summary.Nodes += pool.Size()
		}
		summaries = append(summaries, summary)
	}
	return summaries, err
}
