package protocol

import (
	"crypto/ed25519"
	"fmt"
	"testing"

	"slipway/internal/node/revision"
)

func TestAPayloadMustBeTheSignedRevisionThatWasOrdered(t *testing.T) {
	key := SigningKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	signed, err := key.SignPayload(&revision.Revision{Format: revision.Format, ID: "one"})
	if err != nil {
		t.Fatal(err)
	}
	// A secret's content is no part of the ID, so the ID alone proves nothing.
	swapped, _ := (&revision.Revision{Format: revision.Format, ID: "one", Files: []revision.File{{Path: "/hook"}}}).Pack()
	const unsigned = "the stored Revision one is not signed with this cluster's key"
	for name, c := range map[string]struct {
		id   string
		data map[string][]byte
		want string
	}{
		"signed":           {"one", signed, "<nil>"},
		"not signed":       {"one", map[string][]byte{PayloadKey: signed[PayloadKey]}, unsigned},
		"other content":    {"one", map[string][]byte{PayloadKey: swapped, SignatureKey: signed[SignatureKey]}, unsigned},
		"another Revision": {"two", signed, "the Secret of Revision two holds Revision one"},
	} {
		if _, err := key.Public().VerifyPayload(c.id, c.data); fmt.Sprint(err) != c.want {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}
