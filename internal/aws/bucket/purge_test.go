package bucket

import (
	"net/http"
	"slices"
	"testing"

	"slipway/internal/aws/awsname"
	"slipway/internal/aws/bucket/buckettest"
)

func TestAnInterruptedPurgeBringsNothingBackAndIsFinishedByTheNext(t *testing.T) {
	const deletions = 5
	for allowed := range deletions {
		s3 := buckettest.Start(t)
		s3.Made = true
		s3.Put("prod/dir/changed", "old")
		s3.Put("prod/dir/changed", "new")
		s3.Put("prod/dir/deleted", "older")
		s3.Put("prod/dir/deleted", "old")
		s3.Delete("prod/dir/deleted")
		s3.Put("prod/dir/kept", "new")
		s3.Put("prod/dir2/changed", "new")
		folder, _, err := Find(t.Context(), awsname.Folder{Region: "eu-west-1", Bucket: "acme", Prefix: "prod"})
		if err != nil {
			t.Fatal(err)
		}
		purge := func() error {
			return folder.Purge(t.Context(), "dir", func(name string) bool { return name != "kept" })
		}

		s3.Deny(func(r *http.Request) bool {
			if r.Method == http.MethodDelete {
				allowed--
			}
			return allowed < 0
		})
		if err, changed, deleted := purge(), s3.Get("prod/dir/changed"), s3.Get("prod/dir/deleted"); err == nil || changed == "old" || deleted != "" {
			t.Errorf("got %v, and the contents %q and %q", err, changed, deleted)
		}
		s3.Deny(nil)
		if err := purge(); err != nil || !slices.Equal(s3.Keys(), []string{"prod/dir/kept", "prod/dir2/changed"}) {
			t.Errorf("got %v, and the keys %q", err, s3.Keys())
		}
	}
}
