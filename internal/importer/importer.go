// Package importer turns the files of kOps, eksctl, Karpenter, Talos and
// aws-iam-authenticator into the spec of a new cluster.
package importer

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"slipway/internal/document"
	"slipway/internal/importer/awsauth"
	"slipway/internal/importer/draft"
	"slipway/internal/importer/eksctl"
	"slipway/internal/importer/karpenter"
	"slipway/internal/importer/kops"
	"slipway/internal/importer/source"
	"slipway/internal/importer/talos"
	"slipway/internal/problem"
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
	load(&input, paths, stdin)
	docs := unwrap(input.Documents)
	if len(docs) == 0 && input.Problems.Err() == nil {
		return Result{}, fmt.Errorf("%s: there is no document to import", strings.Join(paths, ", "))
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
	input.ListLosses()
	return Result{spec, input.Problems.Warnings()}, nil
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
		if others = rest; known != nil {
			reader.read(d, known)
		}
	}
	for _, doc := range others {
		if doc.Refuse(unknown); len(others) == len(docs) {
			doc.Errorf("nothing to import: %s", unknown)
		}
	}
	return d
}

func settleEnvelope(doc *source.Field) {
	doc.Get("apiVersion").Carry()
	doc.Get("kind").Carry()
	doc.Explain(source.Reasons{"metadata status": "it describes the old object"})
}

// unwrap opens the lists that kubectl get and kops get write.
func unwrap(docs []*source.Field) []*source.Field {
	var objects []*source.Field
	for _, doc := range docs {
		switch {
		case doc.Shape() == document.List && len(doc.Items()) > 0:
			objects = append(objects, unwrap(doc.Items())...)
		case doc.Shape() == document.Mapping && doc.Get("items").Shape() == document.List:
			settleEnvelope(doc)
			objects = append(objects, unwrap(doc.Get("items").Items())...)
		default:
			objects = append(objects, doc)
		}
	}
	return objects
}

func load(input *source.Input, paths []string, stdin io.Reader) {
	add := func(name string, data []byte, err error) {
		if err != nil {
			input.Problems.Errorf(problem.Start(problem.Position{File: name}), "%v", err)
		} else {
			input.Read(name, data)
		}
	}
	var seen []string
	for _, path := range paths {
		if path == "-" {
			data, err := document.ReadAll(stdin)
			add("<stdin>", data, err)
			continue
		}
		files, err := document.Files(path)
		if err != nil {
			add(path, nil, err)
		}
		for _, file := range files {
			if absolute, _ := filepath.Abs(file); !slices.Contains(seen, absolute) {
				seen = append(seen, absolute)
				data, err := document.ReadFile(file)
				add(file, data, err)
			}
		}
	}
}
