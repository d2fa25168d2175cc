package spec

import (
	"slipway/internal/config/document"
	"slipway/internal/config/problem"
)

// identities are the keys that name an item in one of the spec's lists.
var identities = []string{"name", "path", "ip", "arn", "serviceAccount", "hostPath"}

// mergeOverlays lays each Overlay over the Cluster in turn.
func mergeOverlays(cluster document.Document, overlays []document.Document, problems *problem.List) document.Flat {
	merged, merger := cluster.Flatten(problems), document.Merger{Identities: identities, Problems: problems}
	start := merged.At
	var named document.Flat
	for _, overlay := range overlays {
		top := overlay.Flatten(problems).Without("apiVersion", "kind")
		// -f with a directory would mix two environments without a word.
		if name := top.Field("metadata").Field("name"); name.Text != "" {
			if named.Text != "" && named.Text != name.Text {
				problems.Warnf(overlay.At.Field("metadata").Field("name"),
					"is merged over the Overlay for %s at %s; if they are two clusters, give one of them", named.Text, named.At)
			}
			named = name
		}
		merged = merger.Merge(merged, top)
	}
	merged.At = start
	return merged
}
