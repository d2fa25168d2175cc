package bootstore

import (
	"testing"

	"slipway/test/released"
)

func TestReleasedBootRecordOpensWhole(t *testing.T) {
	released.Each(t, func(t *testing.T, files released.Files) {
		stored := files.Read(t, "boot/workers.json")
		d, s3 := holding(t)
		s3.Put("boot/workers.json", string(stored))
		boot, err := d.Boot(t.Context(), "workers")
		if err != nil {
			t.Fatal(err)
		}
		released.KeepsAll(t, stored, boot)
	})
}
