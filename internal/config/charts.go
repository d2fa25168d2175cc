package config

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"slipway/internal/artifact"
	"slipway/internal/config/resolve"
	"slipway/internal/node/revision"
	"slipway/internal/sys/atomicfile"
)

// reach is how far a command may go for a chart.
type reach int

const (
	// thisMachine is a local bundle, and the charts that were fetched before.
	thisMachine reach = iota
	// ownSources adds the spec's bundle and registry; and upstream, if the spec names neither.
	ownSources
	// anywhere is for the commands that fill a bundle or a registry.
	anywhere
)

// chartFile returns the path of a chart's archive, in this user's cache.
func (t *Target) chartFile(ctx context.Context, chart artifact.Chart, limit reach) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	file := filepath.Join(cache, "slipway", "charts", path.Base(chart.Name)+"-"+revision.Hash(chart)+".tgz")
	archive, err := t.ownChart(ctx, chart, limit)
	if archive == nil && err == nil {
		if _, err := os.Stat(file); err == nil && t.mayLeaveOwnSources(limit) {
			return file, nil
		}
		archive, err = t.upstreamChart(ctx, chart, limit)
	}
	if err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o700)
	}
	if err != nil {
		return "", err
	}
	return file, atomicfile.Write(file, archive, 0o600)
}

// ownChart returns nil if neither the bundle nor the registry has the chart.
func (t *Target) ownChart(ctx context.Context, chart artifact.Chart, limit reach) (archive []byte, err error) {
	if t.Bundle != nil {
		archive, err = t.Bundle.Chart(ctx, chart)
	}
	if archive != nil || err != nil || limit == thisMachine || t.Spec.Registry.URL == "" {
		return archive, err
	}
	archive, err = t.Registry().Chart(ctx, t.chartRepository(chart), chart)
	if err != nil && limit == anywhere && !t.isInRegistry(chart) {
		return nil, nil // A bundle is made where the registry cannot be reached.
	}
	return archive, err
}

func (t *Target) mayLeaveOwnSources(limit reach) bool {
	return limit != ownSources || t.Spec.Registry.URL+t.Spec.Artifacts.Bundle+t.Spec.Artifacts.Mirror == ""
}

func (t *Target) upstreamChart(ctx context.Context, chart artifact.Chart, limit reach) ([]byte, error) {
	switch {
	case limit == thisMachine:
		return nil, resolve.ErrNotFetched
	case t.isInRegistry(chart):
		return nil, errors.New("the registry has no such chart; check its name and version")
	case t.mayLeaveOwnSources(limit):
		return chart.Pull(ctx)
	case t.Spec.Registry.URL != "":
		return nil, fmt.Errorf("the registry lacks the chart %s; slipway images mirror copies it", chart)
	default:
		return nil, fmt.Errorf("the bundle %s has no chart %s; create it again from this spec", BundleLocation(t.Spec), chart)
	}
}

func (t *Target) isInRegistry(chart artifact.Chart) bool {
	return t.Spec.Registry.URL != "" && strings.HasPrefix(chart.Name, "oci://"+t.Spec.Registry.Host()+"/")
}

// chartRepository returns a chart's place in the spec's registry. The host is a part of
// it, since a chart's path is often that of an image, or of another repository's chart.
func (t *Target) chartRepository(chart artifact.Chart) string {
	if t.isInRegistry(chart) {
		return strings.TrimPrefix(chart.Name, "oci://")
	}
	origin, _ := url.Parse(strings.TrimPrefix(chart.Repo+"/"+chart.Name, "/")) // Checked on loading.
	repository := strings.ToLower(path.Join("charts", origin.Hostname(), origin.Path))
	if t.Spec.Registry.Layout == "flat" {
		repository = strings.ReplaceAll(repository, "/", "-")
	}
	return t.Spec.Registry.URL + "/" + repository
}

// remoteCharts lists those of the spec that are no path, and do not lie in its registry already.
func (t *Target) remoteCharts() (charts []artifact.Chart) {
	for _, addon := range t.Declared {
		if addon.Helm != nil && !addon.Helm.IsLocal() && !t.isInRegistry(resolve.ChartOf(addon.Helm)) {
			charts = append(charts, resolve.ChartOf(addon.Helm))
		}
	}
	return charts
}

func (t *Target) chartArchive(ctx context.Context, chart artifact.Chart) ([]byte, error) {
	file, err := t.chartFile(ctx, chart, anywhere)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}

// MirrorCharts copies the charts of the spec into its registry.
func (t *Target) MirrorCharts(ctx context.Context, reporter Reporter) error {
	for _, chart := range t.remoteCharts() {
		repository := t.chartRepository(chart)
		archive, err := t.chartArchive(ctx, chart)
		if err == nil {
			err = t.Registry().CreateRepositories(ctx, []string{repository + ":chart"})
		}
		if err == nil {
			err = t.Registry().PushChart(ctx, repository, chart, archive)
		}
		if err != nil {
			return err
		}
		reporter.Done(repository+":"+chart.Version, "copied")
	}
	return nil
}

func (t *Target) bundleCharts(ctx context.Context, bundle *artifact.Writer) error {
	for _, chart := range t.remoteCharts() {
		name, err := t.chartFile(ctx, chart, anywhere)
		if err != nil {
			return err
		}
		file, err := artifact.LocalFile(name)
		if err == nil {
			err = bundle.Copy(ctx, chart.Key(), file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
