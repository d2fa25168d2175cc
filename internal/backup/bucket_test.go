package backup

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"slipway/internal/aws/bucket/buckettest"
	"slipway/internal/node/revision"
)

func TestABucketKeepsTheNewestAndWhatIsNotTheClusters(t *testing.T) {
	s3 := buckettest.Start(t)
	s3.Made = true
	s3.Put("prod/notes.txt", "mine")
	ofEarlierCluster := nameAt(1)
	s3.Put("prod/"+ofEarlierCluster, "its last")
	bucket, err := OpenBucket(t.Context(), "prod", revision.Bucket{Address: "s3://acme/prod", Region: "eu-west-1"}, []byte("AKIAEXAMPLE:secret\n"))
	must(t, err)
	for day := 2; day <= 4; day++ {
		path := filepath.Join(t.TempDir(), nameAt(day))
		must(t, os.WriteFile(path, []byte(nameAt(day)), 0o600))
		must(t, bucket.Add(t.Context(), path, 2, TimeOf(nameAt(2))))
	}
	names, _ := bucket.List(t.Context(), "")
	copies, err := bucket.Copies(t.Context())
	if err != nil || len(copies) != 3 || !slices.Equal(names, []string{ofEarlierCluster, nameAt(3), nameAt(4), "notes.txt"}) {
		t.Fatalf("got %v among %v: %v", copies, names, err)
	}
	content, err := copies[1].Open(t.Context())
	must(t, err)
	defer content.Close()
	if data, _ := io.ReadAll(content); string(data) != nameAt(3) {
		t.Errorf("got %q", data)
	}
}
