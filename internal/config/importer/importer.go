// Package importer turns the files of kOps, eksctl, Karpenter, Talos and
// aws-iam-authenticator into the spec of a new cluster.
package importer

import (
	"fmt"
	"io"

	"slipway/internal/config/document"
	"slipway/internal/config/importer/awsauth"
	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/eksctl"
	"slipway/internal/config/importer/karpenter"
	"slipway/internal/config/importer/kops"
	"slipway/internal/config/importer/source"
	"slipway/internal/config/importer/talos"
)

// Result is a spec, and the notes on how it differs from its sources.
type Result struct {
	Spec  []byte
	Notes []string
}

// readers run in this order: those that describe a whole cluster, then those that add to one.
var readers = []struct {
	knows func(doc *source.Field) bool
	read  func(d *draft.Draft, docs []*source.Field)
}{
	{kops.Knows, kops.Read},
	{eksctl.Knows, eksctl.Read},
	{talos.Knows, talos.Read},
	{karpenter.Knows, karpenter.Read},
	{awsauth.Knows, awsauth.Read},
}

const unknown = "it is no kOps, eksctl, Karpenter, Talos, aws-auth or authenticator document that import reads"

// Import reads files, directories and "-". What check refuses is left out of the spec, and listed.
func Import(paths []string, stdin io.Reader, check draft.Check) (Result, error) {
	var input source.Input
	document.ReadEach(paths, stdin, &input.Problems, input.Read)
	docs := unwrap(input.Documents)
	if len(docs) == 0 && input.Problems.Err() == nil {
		return Result{}, fmt.Errorf("%s: there is no document to import", document.Names(paths))
	}
	if err := input.Problems.Err(); err != nil {
		return Result{}, err
	}
	d := read(docs)
	if err := input.Problems.Err(); err != nil {
		return Result{}, err
	}
	spec, err := d.Finish(check)
	if err != nil {
		return Result{}, err
	}
	return Result{spec, input.Notes()}, nil
}

func read(docs []*source.Field) *draft.Draft {
	d, others := draft.New(docs[0]), docs
	for _, reader := range readers {
		var known, rest []*source.Field
		for _, doc := range others {
			if doc.Shape() == document.Mapping && reader.knows(doc) {
				known = append(known, doc)
				settleEnvelope(doc)
			} else {
				rest = append(rest, doc)
			}
		}
		others = rest
		if known != nil {
			reader.read(d, known)
		}
	}
	for _, doc := range others {
		doc.Refuse(unknown)
		if checkKind(doc) && len(others) == len(docs) {
			doc.Errorf("nothing to import: %s", unknown)
		}
	}
	return d
}
