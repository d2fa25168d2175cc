package revision

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"

	"slipway/test/released"
)

func TestReleasedRevisionsOpenWholeAndKeepTheirIDs(t *testing.T) {
	released.Each(t, func(t *testing.T, files released.Files) {
		for _, pool := range []string{ControlPlanePool, "workers"} {
			packed := files.Read(t, "revisions/"+pool+".gz")
			r, err := Unpack(packed)
			if err != nil {
				t.Fatal(err)
			}
			unzipper, err := gzip.NewReader(bytes.NewReader(packed))
			if err != nil {
				t.Fatal(err)
			}
			stored, err := io.ReadAll(unzipper)
			if err != nil {
				t.Fatal(err)
			}
			r.Seal()
			released.KeepsAll(t, stored, r)
		}
	})
}
