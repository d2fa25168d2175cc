package monitor

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"slipway/internal/node/protocol"
)

// Look returns how the node was at the agent's last look. A scrape starts none, so it costs the node next to nothing.
type Look func() (protocol.Observation, error)

// Handler serves the metrics at /metrics.
func Handler(look Look) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(look)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true, MaxRequestsInFlight: 8}))
	return mux
}

// Describe implements prometheus.Collector. It names nothing, as the metrics depend on the node's Revision.
func (Look) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (look Look) Collect(metrics chan<- prometheus.Metric) {
	seen, err := look()
	if err != nil {
		err = errors.New("the agent cannot look at its node; see slipway logs") // Anybody may ask, so the cause stays here.
		metrics <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		all := prometheus.Labels{"node": seen.Identity.Name, "pool": seen.Identity.Pool}
		maps.Copy(all, labels)
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc("slipway_"+name, help, nil, all), prometheus.GaugeValue, value)
	}
	gauge("node_info", "The Revision in force, the version of Kubernetes, and the start of the agent's digest.", 1,
		prometheus.Labels{"revision": seen.Revision.ID, "kubernetes": seen.Revision.Kubernetes, "version": fmt.Sprintf("%.12s", seen.Agent)})
	gauge("change_in_progress", "Whether the node is in the middle of a change.", number(seen.Report.Phase == protocol.Working), nil)
	gauge("change_reverted", "Whether a change has been reverted since the last good apply.", number(seen.Revert() != ""), nil)
	for _, unit := range seen.Revision.Units {
		gauge("unit_failed", "Whether a unit of the Revision has failed.", number(slices.Contains(seen.FailedUnits, unit.Name)),
			prometheus.Labels{"unit": unit.Name})
	}
	for kind, names := range drift(seen) {
		gauge("drift", "How many things of a kind are not as the Revision has them.", float64(len(names)), prometheus.Labels{"kind": kind})
	}
	if !seen.Expiry.IsZero() {
		gauge("certificate_expiry_timestamp_seconds", "When the first of the node's certificates runs out.", seconds(seen.Expiry), nil)
	}
	if store := seen.Etcd; store != nil {
		gauge("etcd_size_bytes", "The size of the member's file, which counts against the quota.", float64(store.Size), nil)
		gauge("etcd_in_use_bytes", "The part of that which a defragmentation would keep.", float64(store.InUse), nil)
		gauge("etcd_quota_bytes", "The size at which etcd refuses all writes.", float64(store.Quota), nil)
		gauge("etcd_full", "Whether etcd refuses all writes, for lack of space.", number(store.Full), nil)
		gauge("etcd_corrupt", "Whether the member's data differs from that of the others.", number(store.Corrupt), nil)
	}
	if every := seen.Revision.Backup.Every; every != 0 {
		gauge("backup_interval_seconds", "The time between scheduled backups.", every.Seconds(), nil)
		gauge("backup_stored_timestamp_seconds", "When the last backup that reached all its places was made; 0 if none has.", seconds(seen.StoredBackup), nil)
	}
}

func number(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

func seconds(t time.Time) float64 { return float64(max(t.Unix(), 0)) }
