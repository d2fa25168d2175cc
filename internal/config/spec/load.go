package spec

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/problem"
)

// Input is all the documents of one run.
type Input struct {
	Cluster  Cluster
	Snippets map[string]*Snippet
	Objects  map[ObjectKey]map[string][]byte
}

// Load reads files, directories and "-", fills in defaults and checks all that
// needs no other file. It returns nil if there is no Cluster to go on with.
func Load(paths []string, stdin io.Reader, problems *problem.List) *Input {
	l := loader{
		input:    Input{Snippets: map[string]*Snippet{}, Objects: map[ObjectKey]map[string][]byte{}},
		problems: problems,
		names:    newUnique("document", problems),
	}
	document.ReadEach(paths, stdin, problems, func(file string, data []byte) {
		for _, doc := range document.Parse(file, data, problems) {
			l.loadDocument(doc)
		}
	})
	if !l.hasCluster {
		if problems.Err() == nil {
			problems.Errorf(problem.Start(problem.Position{File: document.Names(paths)}), "there is no Cluster document; slipway init writes one")
		}
		return nil
	}
	l.input.Cluster.check(problems)
	l.input.checkSnippets(problems)
	l.input.placeMounts(problems)
	return &l.input
}

// LocalPath returns where a path that the input names at a place lies: it
// starts at the file that holds it, or at the home directory.
func LocalPath(at problem.Place, path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(at.Position().File), path)
}

type loader struct {
	input      Input
	problems   *problem.List
	names      unique
	hasCluster bool
}

var apiVersions = map[string]string{"Cluster": APIVersion, "Snippet": APIVersion, "Secret": "v1", "ConfigMap": "v1"}

func (l *loader) loadDocument(doc document.Document) {
	kind, apiVersion := doc.Scalar("kind"), doc.Scalar("apiVersion")
	wanted, known := apiVersions[kind]
	switch {
	case kind == "":
		l.problems.Errorf(doc.At.Field("kind"), "is required; a document is a Cluster, a Snippet, a Secret or a ConfigMap")
		return
	case !known:
		l.problems.Errorf(doc.At.Field("kind"), "unknown kind %q; %s", kind, problem.Suggest(kind, []string{"Cluster", "Snippet", "Secret", "ConfigMap"}))
		return
	case apiVersion != wanted:
		l.problems.Errorf(doc.At.Field("apiVersion"), "must be %s for a %s", wanted, kind)
		if strings.Contains(apiVersion, ".") {
			return // Another tool's document: every field would be an error.
		}
	}
	switch kind {
	case "Cluster":
		l.loadCluster(doc)
	case "Snippet":
		l.loadSnippet(doc)
	default:
		l.loadObject(doc, kind)
	}
}

func (l *loader) loadCluster(doc document.Document) {
	if l.hasCluster {
		l.problems.Errorf(doc.At, "a second Cluster; the first is at %s, and one run takes one", l.input.Cluster.At)
		return
	}
	l.hasCluster = true
	doc.Decode(&l.input.Cluster, l.problems)
}

func (l *loader) loadSnippet(doc document.Document) {
	var snippet Snippet
	doc.Decode(&snippet, l.problems)
	checkName(snippet.Metadata.Name, snippet.Metadata.At.Field("name"), l.problems)
	l.names.add("Snippet "+snippet.Metadata.Name, snippet.Metadata.At.Field("name"))
	snippet.Spec.check(l.problems)
	l.input.Snippets[snippet.Metadata.Name] = &snippet
}
