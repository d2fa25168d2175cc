package userdata

import (
	"bytes"
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"slipway/internal/aws/awsname"
)

//go:embed stub.sh
var stub string

// StubName is that of Slipway's own part.
const StubName = "00-slipway.sh"

// Stub is the part that starts the agent on EC2. It depends on nothing that a
// change to the spec moves. The spec's checks keep quotes out of its values.
func Stub(folder awsname.Folder, pool string) Part {
	values := strings.NewReplacer("@REGION@", folder.Region, "@FOLDER@", folder.String(), "@POOL@", pool, "@AGENTS@", folder.URL(awsname.AgentDir))
	return Part{Name: StubName, Type: "text/x-shellscript", Body: []byte(values.Replace(stub))}
}

var (
	anyStub  = regexp.MustCompile(`(?s)#!/bin/sh\n# Fetches Slipway's agent.*?\nexec "\$agent"[^\n]*\n`)
	settings = regexp.MustCompile(`\nregion=.*\n`)
)

// WithStubOf returns the parts, which start with the Stub, with that of an archive in its place if it leads to the same cluster.
func WithStubOf(archive []byte, parts []Part) []Part {
	parts = slices.Clone(parts)
	if earlier := anyStub.Find(archive); bytes.Equal(settings.Find(earlier), settings.Find(parts[0].Body)) {
		parts[0].Body = earlier
	}
	return parts
}
