package spec

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/problem"
)

// Input is all the documents of one run.
type Input struct {
	Cluster  Cluster
	Snippets map[string]*Snippet
	Objects  Objects
	// Documents is what Cluster and Snippets were decoded from.
	Documents Documents
	// MayLackOverlay is set if a file or a document could not be read. It may have named another cluster.
	MayLackOverlay bool
	// WithoutSecrets has no secret read, and none missed.
	WithoutSecrets bool
}

// Objects holds the values of Secrets and ConfigMaps.
type Objects map[ObjectKey]map[string][]byte

// Load reads files, directories and "-", fills in defaults and checks all that
// needs no other file. It returns nil if there is no Cluster to go on with.
func Load(paths []string, stdin io.Reader, problems *problem.List) *Input {
	return newLoader(problems).load(paths, stdin)
}

// LoadWithoutSecrets is Load for someone who does not have them. It passes over Secrets, which may be encrypted.
func LoadWithoutSecrets(paths []string, stdin io.Reader, problems *problem.List) *Input {
	l := newLoader(problems)
	l.input.WithoutSecrets = true
	return l.load(paths, stdin)
}

// LoadObjects reads only the Secrets and ConfigMaps among the documents.
func LoadObjects(paths []string, stdin io.Reader, problems *problem.List) Objects {
	l := newLoader(problems)
	for _, doc := range read(paths, stdin, problems) {
		if apiVersions[doc.Scalar("kind")] != APIVersion {
			l.loadDocument(doc)
		}
	}
	return l.input.Objects
}

// Reload is Load for the Documents of an earlier Input.
func Reload(documents Documents, objects Objects, problems *problem.List) *Input {
	l := newLoader(problems)
	maps.Copy(l.input.Objects, objects)
	return l.reload(documents, nil)
}

func (l *loader) reload(recorded Documents, more Given) *Input {
	for _, doc := range recorded {
		l.loadDocument(doc.WithNullsWritten().Document())
	}
	for _, doc := range more {
		l.loadDocument(doc)
	}
	return l.finish("the recorded input")
}

// Given is the documents of files that need hold no Cluster.
type Given []document.Document

// Read only parses them.
func Read(paths []string, stdin io.Reader, problems *problem.List) Given {
	return read(paths, stdin, problems)
}

// HasCluster reports whether they are an input by themselves.
func (g Given) HasCluster() bool {
	return slices.ContainsFunc(g, func(doc document.Document) bool { return doc.Scalar("kind") == "Cluster" })
}

// Over is Load, with the Documents of an earlier Input first. Those may be nil.
func (g Given) Over(recorded Documents, problems *problem.List) *Input {
	return newLoader(problems).reload(recorded, g)
}

func read(paths []string, stdin io.Reader, problems *problem.List) (documents []document.Document) {
	document.ReadEach(paths, stdin, problems, func(file string, data []byte) {
		if len(bytes.TrimSpace(data)) == 0 { // As a failed export leaves it.
			problems.Warnf(problem.Start(problem.Position{File: file}), "is empty")
		}
		documents = append(documents, document.Parse(file, data, problems)...)
	})
	return documents
}

type loader struct {
	input    Input
	problems *problem.List
	names    unique
	cluster  *document.Document
	overlays []document.Document
	snippets map[*Node]document.Document
}

func newLoader(problems *problem.List) *loader {
	return &loader{input: Input{Snippets: map[string]*Snippet{}, Objects: Objects{}}, problems: problems,
		names: newUnique("document", problems), snippets: map[*Node]document.Document{}}
}

func (l *loader) load(paths []string, stdin io.Reader) *Input {
	documents := read(paths, stdin, l.problems)
	l.input.MayLackOverlay = l.problems.Err() != nil
	for _, doc := range documents {
		l.loadDocument(doc)
	}
	return l.finish(document.Names(paths))
}

// finish comes once all is read, as Overlays may stand before their Cluster.
func (l *loader) finish(source string) *Input {
	switch {
	case l.cluster != nil:
	case len(l.overlays) > 0:
		l.problems.Errorf(l.overlays[0].At, "there is no Cluster to merge this Overlay over; give its file too, as in -f base.yaml -f prod.yaml")
		return nil
	case l.problems.Err() == nil:
		l.problems.Errorf(problem.Start(problem.Position{File: source}), "there is no Cluster document; slipway init writes one")
		return nil
	default:
		return nil
	}
	in := &l.input
	in.Documents = Documents{mergeOverlays(*l.cluster, l.overlays, l.problems)}
	in.Documents[0].Document().Decode(&in.Cluster, l.problems)
	in.Cluster.check(l.problems)
	in.checkSnippets(l.problems)
	in.placeMounts(l.problems)
	for _, block := range in.Blocks() {
		if doc, isSnippet := l.snippets[block]; isSnippet {
			in.Documents = append(in.Documents, doc.Flatten(l.problems))
		}
	}
	return in
}

var (
	kinds       = []string{"Cluster", "Overlay", "Snippet", "Secret", "ConfigMap"}
	apiVersions = map[string]string{"Cluster": APIVersion, "Overlay": APIVersion, "Snippet": APIVersion, "Secret": "v1", "ConfigMap": "v1"}
)

func (l *loader) loadDocument(doc document.Document) {
	kind, apiVersion := doc.Scalar("kind"), doc.Scalar("apiVersion")
	switch wanted := apiVersions[kind]; {
	case kind == "":
		l.problems.Errorf(doc.At.Field("kind"), "is required; a document is a Cluster, an Overlay, a Snippet, a Secret or a ConfigMap")
		l.input.MayLackOverlay = true
		return
	case !slices.Contains(kinds, kind):
		l.problems.Errorf(doc.At.Field("kind"), "unknown kind %q; %s", kind, problem.Suggest(kind, kinds))
		l.input.MayLackOverlay = l.input.MayLackOverlay || apiVersion == APIVersion
		return
	case apiVersion != wanted:
		l.problems.Errorf(doc.At.Field("apiVersion"), "must be %s for %s", wanted, withArticle(kind))
		if strings.Contains(apiVersion, ".") {
			l.input.MayLackOverlay = l.input.MayLackOverlay || kind == "Overlay"
			return // Another tool's document: every field would be an error.
		}
	}
	switch {
	case kind == "Cluster" && l.cluster != nil:
		l.problems.Errorf(doc.At, "a second Cluster; the first is at %s, and one run takes one", l.cluster.At)
	case kind == "Cluster":
		l.cluster = &doc
	case kind == "Overlay":
		l.overlays = append(l.overlays, doc)
	case kind == "Snippet":
		l.loadSnippet(doc)
	case kind == "ConfigMap" || !l.input.WithoutSecrets:
		l.loadObject(doc, kind)
	}
}

func withArticle(kind string) string {
	if kind == "Overlay" {
		return "an " + kind
	}
	return "a " + kind
}

func (l *loader) loadSnippet(doc document.Document) {
	var snippet Snippet
	doc.Decode(&snippet, l.problems)
	checkName(snippet.Metadata.Name, snippet.Metadata.At.Field("name"), l.problems)
	l.names.add("Snippet "+snippet.Metadata.Name, snippet.Metadata.At.Field("name"))
	snippet.Spec.check(l.problems)
	l.input.Snippets[snippet.Metadata.Name], l.snippets[&snippet.Spec] = &snippet, doc
}
