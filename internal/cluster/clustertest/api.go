package clustertest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// request is what a request to the API is about.
type request struct {
	*http.Request
	objectKey
	groupVersion, resource, subresource string
	body                                object
}

func parseRequest(r *http.Request) (parsed request, err error) {
	parsed.Request = r
	words := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case words[0] == "api":
		parsed.groupVersion, words = words[1], words[2:]
	case words[0] == "apis" && len(words) > 2:
		parsed.groupVersion, words = words[1]+"/"+words[2], words[3:]
	default:
		return parsed, nil
	}
	if len(words) > 2 && words[0] == "namespaces" {
		parsed.namespace, words = words[1], words[2:]
	}
	words = append(words, "", "", "")
	parsed.resource, parsed.name, parsed.subresource = words[0], words[1], words[2]
	if r.Body == nil {
		return parsed, nil
	}
	data, err := io.ReadAll(r.Body)
	if err == nil && len(data) > 0 {
		err = kubejson.Unmarshal(data, (*map[string]any)(&parsed.body))
	}
	return parsed, err
}

// apiServer implements http.RoundTripper.
type apiServer struct{ *World }

func (s apiServer) RoundTrip(httpRequest *http.Request) (*http.Response, error) {
	r, err := parseRequest(httpRequest)
	if err != nil {
		return nil, err
	}
	writes := r.Method != http.MethodGet && !r.URL.Query().Has("dryRun")
	name := r.Method + " " + r.URL.Path
	if r.resource == "secrets" && r.namespace != "default" {
		name = r.Method + " a payload" // Its name depends on a random key.
	}
	var answer any
	var stream *watch
	err = s.call(r.Context(), strings.TrimSpace(name+" "+r.URL.Query().Get("dryRun")), writes, func() (err error) {
		if !s.apiIsUp() {
			return errors.New("connection refused")
		}
		if r.URL.Query().Has("watch") {
			stream = s.watch(r.Context())
			return nil
		}
		answer, err = s.serve(r)
		return err
	})
	response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Request: httpRequest}
	if status, isAnswer := errors.AsType[*apierrors.StatusError](err); isAnswer {
		status.ErrStatus.TypeMeta = meta.TypeMeta{APIVersion: "v1", Kind: "Status"}
		response.StatusCode, answer = int(status.ErrStatus.Code), status.ErrStatus
	} else if err != nil {
		return nil, err
	} else if stream != nil {
		response.Body = stream
		return response, nil
	}
	data, err := json.Marshal(answer)
	response.Body = io.NopCloser(bytes.NewReader(data))
	return response, err
}

func notFound(key objectKey) error {
	return apierrors.NewNotFound(schema.GroupResource{Resource: key.kind}, key.name)
}

func (s apiServer) serve(r request) (any, error) {
	for _, resource := range s.resourcesOf(r.groupVersion) {
		if resource.Name == r.resource {
			r.kind = resource.Kind
		}
	}
	if r.Method == http.MethodPost && r.name == "" {
		r.name = r.body.meta().GetName()
	}
	stored := s.objects[r.objectKey]
	switch isApply := r.Header.Get("Content-Type") == "application/apply-patch+yaml"; {
	case r.kind == "":
		return s.discover(r)
	case r.name == "":
		return s.serveList(r)
	case isApply:
		return s.write(r, applied(stored, r.body))
	case r.Method == http.MethodPost && r.subresource == "" && stored == nil:
		return s.write(r, r.body)
	case stored == nil:
		return nil, notFound(r.objectKey)
	case r.Method == http.MethodGet:
		return stored.merged(map[string]any{"apiVersion": r.groupVersion}), nil
	case r.Method == http.MethodPatch:
		return s.write(r, stored.merged(r.body))
	case r.Method == http.MethodPut && r.kind == "Secret" && reflect.DeepEqual(stored.data(), r.body.data()):
		s.rewritten()
		return stored, nil
	case r.Method == http.MethodPut && r.body.meta().GetResourceVersion() == stored.meta().GetResourceVersion():
		return s.write(r, r.body)
	case r.Method == http.MethodDelete || r.subresource == "eviction":
		s.demandDeletion(stored)
		// An evicted pod stays until its kubelet has stopped it.
		if m := s.machines[fmt.Sprint(stored.at("spec", "nodeName"))]; r.subresource != "eviction" || m == nil || m.isUp() {
			s.collect(r.objectKey)
		}
		return meta.Status{TypeMeta: meta.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: meta.StatusSuccess}, nil
	default:
		return nil, apierrors.NewConflict(schema.GroupResource{Resource: r.kind}, r.name, errors.New("it has changed"))
	}
}

func (s apiServer) serveList(r request) (any, error) {
	selector, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	field, value, byField := strings.Cut(r.URL.Query().Get("fieldSelector"), "=")
	items := slices.DeleteFunc(s.list(r.kind, r.namespace), func(o object) bool {
		return err != nil || !selector.Matches(labels.Set(o.meta().GetLabels())) || (byField && o.at(strings.Split(field, ".")...) != value)
	})
	return map[string]any{"apiVersion": r.groupVersion, "kind": r.kind + "List", "items": append([]object{}, items...)}, err
}

// applied is server-side apply by Slipway: only what the server sets is kept, and the mark of a rotation's restart.
func applied(stored, given object) object {
	if stored == nil {
		return given
	}
	kept := map[string]any{"metadata": map[string]any{}}
	for _, field := range []string{"resourceVersion", "uid", "generation"} {
		kept["metadata"].(map[string]any)[field] = stored.at("metadata", field)
	}
	kept["status"] = stored["status"]
	if mark := stored.at("spec", "template", "metadata", "annotations", "slipway/ca"); mark != nil {
		_ = unstructured.SetNestedField(kept, mark, "spec", "template", "metadata", "annotations", "slipway/ca") // None is there yet.
	}
	return given.merged(kept)
}

func (s apiServer) write(r request, next object) (object, error) {
	if r.namespace != "" && s.objects[objectKey{"Namespace", "", r.namespace}] == nil {
		return nil, notFound(objectKey{"Namespace", "", r.namespace})
	}
	next = next.merged(map[string]any{"apiVersion": r.groupVersion, "kind": r.kind}).clone()
	next.meta().SetNamespace(r.namespace)
	stored := s.objects[r.objectKey]
	if r.URL.Query().Has("dryRun") || reflect.DeepEqual(stored, next) {
		return next, nil
	}
	s.demandWrite(stored, next)
	next = s.put(s.runController(next))
	s.runStorage(next)
	return next, nil
}

// watch is the body of a watch on Nodes.
type watch struct {
	ctx     context.Context
	events  chan []byte
	pending bytes.Buffer
}

// watch begins with every Node as it is, so nothing since the listing is lost.
func (w *World) watch(ctx context.Context) *watch {
	stream := &watch{ctx: ctx, events: make(chan []byte, 1000)}
	w.watches = append(w.watches, stream)
	for _, node := range w.list("Node", "") {
		w.tell("MODIFIED", node)
	}
	return stream
}

func (w *World) tell(event string, o object) {
	w.watches = slices.DeleteFunc(w.watches, func(stream *watch) bool { return stream.ctx.Err() != nil })
	if len(w.watches) == 0 || o["kind"] != "Node" {
		return
	}
	data, _ := json.Marshal(map[string]any{"type": event, "object": o}) // It came from JSON.
	for _, stream := range w.watches {
		select {
		case stream.events <- data:
		default: // Nobody reads it.
		}
	}
}

func (s *watch) Read(p []byte) (int, error) {
	if s.pending.Len() == 0 {
		select {
		case data := <-s.events:
			s.pending.Write(data)
		case <-s.ctx.Done():
			return 0, io.EOF
		}
	}
	return s.pending.Read(p)
}

func (*watch) Close() error { return nil }
