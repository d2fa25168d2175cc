package resolve_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"path"
	"path/filepath"
	"testing"

	"slipway/internal/config/chart"
	"slipway/internal/config/document"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/test/released"
)

func TestReleasedRecordingsOpenWhole(t *testing.T) {
	released.EachWith(t, "state/local/inputs", func(t *testing.T, files released.Files) {
		names, _ := filepath.Glob(files.Path("state/local/inputs/*"))
		for _, name := range names {
			name = path.Join("state/local/inputs", filepath.Base(name))
			recording, err := resolve.UnpackRecording(name, files.Read(t, name))
			if err != nil {
				t.Fatal(err)
			}
			released.KeepsAll(t, unzip(t, files.Read(t, name)), recording)
			var problems problem.List
			if input := spec.Reload(recording.Documents, nil, &problems); problems.Err() != nil || input.Cluster.Metadata.Name != "heir" {
				t.Errorf("%s: %v", name, problems.Err())
			}
		}
	})
}

func TestReleasedChartRecordOpensWhole(t *testing.T) {
	released.EachWith(t, "chart-record.gz", func(t *testing.T, files released.Files) {
		record, err := chart.Unpack("the record", files.Read(t, "chart-record.gz"))
		if err != nil {
			t.Fatal(err)
		}
		released.KeepsAll(t, unzip(t, files.Read(t, "chart-record.gz")), record)
	})
}

func TestReleasedOverlayWithABareKeyStillRemoves(t *testing.T) {
	const text = `{apiVersion: slipway/v1, kind: Cluster, metadata: {name: a}, spec: {pools: [{name: a}]}}
---
{apiVersion: slipway/v1, kind: Overlay, spec: {pools: }}`
	var problems problem.List
	var recorded spec.Documents
	for _, doc := range document.Parse("c.yaml", []byte(text), &problems) {
		recorded = append(recorded, doc.Flatten(&problems))
	}
	if input := spec.Reload(recorded, nil, &problems); problems.Err() != nil || len(input.Cluster.Spec.Pools) > 0 {
		t.Errorf("got %+v, %v", input, problems.Err())
	}
}

func unzip(t *testing.T, packed []byte) []byte {
	t.Helper()
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
