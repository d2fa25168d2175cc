package revision

import "testing"

func TestMaskHidesSecretsAndSparesOrdinaryText(t *testing.T) {
	for _, c := range []struct{ secret, text, want string }{
		{"hunter2\n", "login hunter2 refused", "login [secret] refused"},
		{"hunter2", "Basic aHVudGVyMg==", "Basic [secret]=="},
		{"hunter2", "echoed aHVudGVyMgo=", "echoed [secret]="},
		{"user: admin\ntoken: abc123def456\n", "bad token abc123def456 for admin", "bad token [secret] for admin"},
		{"first line here\nsecond line here\n", "near: second line here", "near: [secret]"},
		{`{"PIN": "9713", "KEY": "9713-long"}`, "9713-long, 9713", "[secret], [secret]"},
		{"#!/bin/sh\ninstall /usr/local/bin/tool s3cr3tvalue\n", "install: /usr/local/bin/tool: s3cr3tvalue", "install: /usr/local/bin/tool: [secret]"},
		{"on", "connection gone", "connection gone"},
		{"", "public text", "public text"},
	} {
		r := &Revision{Files: []File{{Content: []byte(c.secret), Secret: true}, {Content: []byte("public text")}}}
		if got := NewMask(&Revision{}, r).Replace(c.text); got != c.want {
			t.Errorf("%q: got %q, want %q", c.secret, got, c.want)
		}
	}
}
